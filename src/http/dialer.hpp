#pragma once

#include "http/resolver.hpp"
#include "http/route.hpp"
#include "http/stream.hpp"
#include "http/tls.hpp"
#include "support/async.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace leasehold::detail::http {

/// Opens connections along one route: DNS, TCP, the proxy and TLS. It must outlive its operations.
class Dialer {
 public:
  using Handler = std::function<void(std::variant<std::unique_ptr<Stream>, core::Failure>)>;

  Dialer(const Executor& executor, Route route, const TlsMaterial& tls);

  [[nodiscard]] const Route& route() const { return route_; }
  /// That of the newest connection.
  [[nodiscard]] const std::string& local_address() const { return local_address_; }

  /// For the connections dialled from now on.
  void set_tls(const TlsMaterial& tls);

  /// Races the host's addresses, each a moment after the last, beginning with the one that last worked or, with
  /// `elsewhere`, the one after it. Calls `handler` once, never inline. It sets no time-out.
  /// `on_accepted` tells that a socket has connected, and must not cancel the dial.
  Operation dial(bool elsewhere, std::function<void()> on_accepted, Handler handler);

 private:
  class Attempt;
  class Race;

  Executor executor_;
  Route route_;
  Resolver resolver_;
  /// Read once, since a file system can hang. Empty if they are not needed.
  std::string system_roots_;
  std::optional<TlsContext> server_tls_;
  std::optional<TlsContext> proxy_tls_;
  std::string last_good_address_;
  std::string local_address_;
};

}  // namespace leasehold::detail::http
