#include "http/tunnel.hpp"

#include "http/reply_parser.hpp"
#include "http/request_text.hpp"
#include "http/route.hpp"

#include <cstdint>
#include <utility>

namespace leasehold::detail::http {
namespace {

using namespace std::string_literals;

Tunnel::Next refusal(const std::string& cause) { return {.failure = core::Failure{Errc::unreachable, cause}}; }

Tunnel::Next login_refused() {
  return refusal("the proxy wants other credentials. Put user:password@ in its URL, percent-encoded.");
}

Tunnel::Next connection_refused(const std::string& answer) {
  return refusal("the proxy answered " + answer +
                 ". Check that it can and may connect to that host and port, or list the host in NO_PROXY.");
}

class ConnectTunnel final : public Tunnel {
 public:
  ConnectTunnel(const Url& proxy, const Url& server) : user_info_{proxy.user_info}, target_{server.host_and_port()} {}

  [[nodiscard]] std::string greeting() const override { return connect_text(target_, user_info_); }

  Next hear(std::string_view bytes) override {
    if (const auto failure = parser_.feed(bytes)) {
      return refusal("the proxy " + failure->diagnostic);
    }
    if (!parser_.has_head()) {
      return {};
    }
    const auto status = parser_.take_response().status;
    if (status / 100 == 2) {
      return {.open = true};
    }
    // tinyproxy answers a wrong password with 401.
    return status == 407 || status == 401 ? login_refused() : connection_refused(std::to_string(status));
  }

 private:
  std::string user_info_;
  std::string target_;
  ReplyParser parser_{false};
};

/// RFC 1928, with RFC 1929's passwords.
class SocksTunnel final : public Tunnel {
 public:
  SocksTunnel(const Url& proxy, Url server) : user_info_{proxy.user_info}, server_{std::move(server)} {}

  [[nodiscard]] std::string greeting() const override { return user_info_.empty() ? "\5\1\0"s : "\5\2\0\2"s; }

  Next hear(std::string_view bytes) override {
    heard_.append(bytes);
    if (heard_.size() < 2) {
      return {};
    }
    if (awaited_ != Answer::login && byte(0) != 5) {
      return refusal("the proxy does not speak SOCKS5. Check its port and scheme.");
    }
    if (awaited_ == Answer::connection) {
      return hear_connection();
    }
    const auto verdict = byte(1);
    heard_.clear();
    if (verdict == 0) {
      awaited_ = Answer::connection;
      return {.send = connect_request()};
    }
    if (awaited_ == Answer::method && verdict == 2 && !user_info_.empty()) {
      awaited_ = Answer::login;
      const auto colon = std::min(user_info_.find(':'), user_info_.size());
      const auto password = user_info_.substr(std::min(colon + 1, user_info_.size()));
      return {.send = "\1" + counted(user_info_.substr(0, colon)) + counted(password)};
    }
    return login_refused();
  }

 private:
  enum class Answer : std::uint8_t { method, login, connection };

  static std::string counted(const std::string& text) {
    const auto fitting = text.substr(0, 255);
    return static_cast<char>(fitting.size()) + fitting;
  }

  [[nodiscard]] std::size_t byte(std::size_t at) const { return static_cast<unsigned char>(heard_[at]); }

  [[nodiscard]] std::string connect_request() const {
    std::string request = "\5\1\0"s;
    const auto append = [&](char type, const auto& bytes) { (request += type).append(bytes.begin(), bytes.end()); };
    if (const auto address = parse_ip(server_.host)) {
      address->is_v4() ? append('\1', address->to_v4().to_bytes()) : append('\4', address->to_v6().to_bytes());
    } else {
      request += "\3" + counted(server_.host);
    }
    return request + static_cast<char>(server_.port / 256) + static_cast<char>(server_.port % 256);
  }

  [[nodiscard]] Next hear_connection() const {
    if (byte(1) != 0) {
      return connection_refused("with SOCKS5 error " + std::to_string(byte(1)));
    }
    if (heard_.size() < 5) {
      return {};
    }
    const std::size_t ip_length = byte(3) == 1 ? 4 : 16;
    const std::size_t address_length = byte(3) == 3 ? 1 + byte(4) : ip_length;
    return {.open = heard_.size() >= 4 + address_length + 2};
  }

  std::string user_info_;
  Url server_;
  Answer awaited_ = Answer::method;
  std::string heard_;
};

}  // namespace

std::unique_ptr<Tunnel> Tunnel::through(const Url& proxy, const Url& server) {
  if (proxy.scheme == Url::Scheme::socks5) {
    return std::make_unique<SocksTunnel>(proxy, server);
  }
  return std::make_unique<ConnectTunnel>(proxy, server);
}

}  // namespace leasehold::detail::http
