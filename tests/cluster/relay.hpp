#pragma once

#include "control_plane.hpp"
#include "sockets.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace test {

/// Hands bytes from one thread to another, each piece after its own delay.
class DelayLine {
 public:
  /// Returns false for no bytes, which stand for the end.
  bool put(const std::string& bytes, std::chrono::milliseconds delay) {
    const std::scoped_lock lock{mutex_};
    pieces_.emplace_back(std::chrono::steady_clock::now() + (bytes.empty() ? std::chrono::milliseconds{} : delay),
                         bytes);
    filled_.notify_one();
    return !bytes.empty();
  }

  std::string take() {
    std::unique_lock lock{mutex_};
    filled_.wait(lock, [this] { return !pieces_.empty(); });
    auto [due, bytes] = std::move(pieces_.front());
    pieces_.pop_front();
    lock.unlock();
    std::this_thread::sleep_until(due);
    return bytes;
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<std::pair<std::chrono::steady_clock::time_point, std::string>> pieces_;
};

/// Stands between one replica and the API server, and breaks the network on demand.
class Relay {
 public:
  enum class Mode : std::uint8_t {
    passing,
    /// Bytes are delivered late, when the partition ends.
    partitioned,
    refusing,
    /// New connections end at a gateway, which passes each request through `gateway`.
    intercepting,
  };

  /// May rewrite the request, and returns what to answer in the server's place, or nothing.
  using Gateway = std::function<std::string(std::string& request)>;

  explicit Relay(Gateway gateway = {}, const std::string& address = "127.0.0.1", std::uint16_t port = 0)
      : server_port_{ControlPlane::shared().port()},
        identity_{ControlPlane::shared().server_identity()},
        gateway_{std::move(gateway)},
        listener_{[this](Peer& client) { serve(client); }, address, port} {}
  /// To any server, which it cannot intercept.
  explicit Relay(std::uint16_t server_port)
      : server_port_{server_port}, listener_{[this](Peer& client) { serve(client); }} {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { mode_ = Mode::refusing; }

  [[nodiscard]] std::uint16_t port() const { return listener_.port(); }
  [[nodiscard]] int accepted() const { return listener_.accepted(); }
  [[nodiscard]] int open() const { return open_; }

  void set(Mode mode) {
    const Mode previous = mode_.exchange(mode);
    if (mode == Mode::refusing || mode == Mode::intercepting || previous == Mode::intercepting) {
      listener_.close_connections();
    }
  }

  /// Holds back what the server sends by so long.
  void delay_replies(std::chrono::milliseconds delay) { delay_ = delay; }

  /// As a NAT does when it forgets its flows: no reset, and new connections work.
  void silence_open_connections() { ++generation_; }

 private:
  void serve(Peer& client) {
    const int generation = generation_;
    const auto server = Peer::dial(server_port_);
    if (mode_ == Mode::refusing || !server->is_open()) {
      return;
    }
    if (mode_ == Mode::intercepting) {
      intercept(client, *server);
      return;
    }
    const auto pass_on = [&](Peer& to, const std::string& bytes) {
      while (mode_ == Mode::partitioned) {
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
      }
      if (bytes.empty()) {
        to.shut_down();
      } else if (generation == generation_) {
        to.write(bytes);
      }
      return !bytes.empty();
    };
    DelayLine replies;
    const std::jthread reader{[&] {
      while (replies.put(server->read_some(), delay_)) {
      }
    }};
    const std::jthread writer{[&] {
      while (pass_on(client, replies.take())) {
      }
    }};
    ++open_;
    while (pass_on(*server, client.read_some())) {
    }
    --open_;
  }

  /// One request to a connection, so that the gateway sees them all.
  void intercept(Peer& client, Peer& server) {
    auto request = client.accept_tls(identity_) ? client.read_request() : "";
    if (request.empty()) {
      return;
    }
    if (const auto answer = gateway_(request); !answer.empty()) {
      client.write(answer);
    } else if (server.connect_tls() && server.write(request.insert(request.find("\r\n"), "\r\nConnection: close"))) {
      client.splice(server);
    }
  }

  std::uint16_t server_port_;
  KeyPair identity_;
  Gateway gateway_;
  std::atomic<Mode> mode_ = Mode::passing;
  std::atomic<int> generation_ = 0;
  std::atomic<std::chrono::milliseconds> delay_{};
  std::atomic<int> open_ = 0;
  Listener listener_;
};

}  // namespace test
