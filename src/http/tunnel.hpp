#pragma once

#include <leasehold/core/record.hpp>

#include "http/url.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail::http {

/// The dialogue that asks a proxy for a connection to a server, with no I/O of its own.
class Tunnel {
 public:
  /// What to do after hearing from the proxy. With nothing set, listen on.
  struct Next {
    std::string send{};
    bool open = false;
    std::optional<core::Failure> failure{};
  };

  /// HTTP's CONNECT, or SOCKS5, by the proxy's scheme.
  static std::unique_ptr<Tunnel> through(const Url& proxy, const Url& server);

  Tunnel() = default;
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  virtual ~Tunnel() = default;

  [[nodiscard]] virtual std::string greeting() const = 0;
  virtual Next hear(std::string_view bytes) = 0;
};

}  // namespace leasehold::detail::http
