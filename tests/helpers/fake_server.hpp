#pragma once

#include <leasehold/kubernetes/lease_lock.hpp>

#include "lock_driver.hpp"
#include "sockets.hpp"

#include <mutex>
#include <string>
#include <vector>

namespace test {

inline const std::string lease_json =
    R"({"kind":"Lease","metadata":{"name":"x","uid":"u","resourceVersion":"7"},"spec":{"holderIdentity":"a"}})";
inline const std::string empty_list_json = R"({"kind":"LeaseList","metadata":{"resourceVersion":"5"},"items":[]})";

/// An HTTPS server that does what a real one will not. By default it answers every request with a Lease.
class FakeServer {
 public:
  /// Returns false to close the connection.
  using Script = std::function<bool(Peer&, const std::string& request)>;

  explicit FakeServer(Script script = [](Peer& peer,
                                         const std::string&) { return peer.write(http_response(200, lease_json)); })
      : script_{std::move(script)} {}

  void present(KeyPair identity, int highest_version = 0) {
    const std::scoped_lock lock{mutex_};
    identity_ = std::move(identity);
    highest_version_ = highest_version;
  }

  [[nodiscard]] const KeyPair& authority() const { return authority_; }
  Listener& listener() { return listener_; }

  [[nodiscard]] leasehold::Config config() const {
    return {.server = "https://127.0.0.1:" + std::to_string(listener_.port()),
            .certificate_authority = {.text = authority_.certificate}};
  }

  /// Each begins with a line that holds the server name asked for in TLS.
  [[nodiscard]] std::vector<std::string> requests() const {
    const std::scoped_lock lock{mutex_};
    return requests_;
  }

 private:
  void serve(Peer& peer) {
    std::unique_lock lock{mutex_};
    const auto identity = identity_;
    const int highest_version = highest_version_;
    lock.unlock();
    for (bool open = peer.accept_tls(identity, highest_version); open;) {
      const auto request = peer.read_request();
      if (request.empty()) {
        return;
      }
      lock.lock();
      requests_.push_back("SNI=" + peer.requested_server_name() + "\n" + request);
      lock.unlock();
      open = script_(peer, request);
    }
  }

  Script script_;
  KeyPair authority_ = make_authority("fake");
  mutable std::mutex mutex_;
  KeyPair identity_ = issue(authority_, {.name = "server", .alternative_names = "IP:127.0.0.1,DNS:localhost"});
  int highest_version_ = 0;
  std::vector<std::string> requests_;
  Listener listener_{[this](Peer& peer) { serve(peer); }};
};

/// A client with a LeaseLock on the Lease "x".
struct Connected {
  explicit Connected(leasehold::Config config)
      : client{io.get_executor(), std::move(config), {.hook = [this](const auto& entry) {
                 log += to_string(entry) + "\n";
               }}} {}

  /// The diagnostic of a read, or "no error".
  std::string try_read() {
    const auto reply = lease.read();
    return std::holds_alternative<core::Failure>(reply) ? failure_in(reply).diagnostic : "no error";
  }

  std::string log;
  boost::asio::io_context io;
  leasehold::Client client;
  LockDriver lease{io, std::make_unique<leasehold::LeaseLock>(client, "x")};
  leasehold::Operation ready = lease.lock().keep_ready();
};

}  // namespace test
