#include "http/dialer.hpp"

#include "http/tunnel.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace leasehold::detail::http {
namespace {

/// As RFC 8305 advises.
constexpr std::chrono::milliseconds head_start{250};

}  // namespace

/// Takes one address all the way to a connection that can carry a request.
class Dialer::Attempt {
 public:
  Attempt(const Dialer& dialer, std::string address, std::function<void()> on_accepted, Handler handler)
      : dialer_{dialer},
        address_{std::move(address)},
        on_accepted_{std::move(on_accepted)},
        handler_{std::move(handler)},
        stream_{std::make_unique<Stream>(dialer.executor_)} {}

  void start() { stream_->connect(address_, route().first_hop().port, then(&Attempt::secure_proxy)); }

 private:
  [[nodiscard]] const Route& route() const { return dialer_.route_; }

  Stream::Done then(void (Attempt::*next)()) {
    return [this, next](std::optional<core::Failure> failure) {
      if (failure) {
        fail(std::move(*failure));
      } else {
        (this->*next)();
      }
    };
  }

  void secure_proxy() {
    on_accepted_();
    if (dialer_.proxy_tls_) {
      stream_->start_tls(*dialer_.proxy_tls_, route().first_hop().host, then(&Attempt::open_tunnel));
    } else {
      open_tunnel();
    }
  }

  void open_tunnel() {
    if (!route().proxy || route().forwards()) {
      secure_server();
      return;
    }
    tunnel_ = Tunnel::through(route().first_hop(), route().server);
    stream_->send(tunnel_->greeting());
    stream_->receive({[this](std::string_view bytes) { follow(tunnel_->hear(bytes)); },
                      [this](core::Failure failure) { fail(std::move(failure)); }});
  }

  void follow(Tunnel::Next next) {
    if (next.failure) {
      fail(std::move(*next.failure));
    } else if (next.open) {
      stream_->stop_receiving();
      secure_server();
    } else {
      stream_->send(next.send);
    }
  }

  void secure_server() {
    at_server_ = true;
    if (dialer_.server_tls_) {
      stream_->start_tls(*dialer_.server_tls_, route().tls_name, then(&Attempt::succeed));
    } else {
      succeed();
    }
  }

  void succeed() { std::exchange(handler_, nullptr)(std::move(stream_)); }

  void fail(core::Failure failure) {
    stream_.reset();
    const bool proxy_failed = route().proxy && !at_server_;
    failure.diagnostic = (proxy_failed ? "the proxy " + route().first_hop().host_and_port() + " on the way to " +
                                             route().server.host_and_port()
                                       : route().describe()) +
                         ": " + failure.diagnostic;
    std::exchange(handler_, nullptr)(std::move(failure));
  }

  const Dialer& dialer_;
  std::string address_;
  std::function<void()> on_accepted_;
  Handler handler_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Tunnel> tunnel_;
  bool at_server_ = false;
};

class Dialer::Race {
 public:
  Race(Dialer& dialer, bool elsewhere, std::function<void()> on_accepted, Handler handler)
      : dialer_{dialer}, elsewhere_{elsewhere}, on_accepted_{std::move(on_accepted)}, handler_{std::move(handler)} {}

  void start() {
    next_ = dialer_.resolver_.resolve([this](std::variant<Resolver::Addresses, core::Failure> result) {
      if (auto* failure = std::get_if<core::Failure>(&result)) {
        fail(dialer_.route_.describe() + ": " + failure->diagnostic, failure->code);
        return;
      }
      addresses_ = std::get<Resolver::Addresses>(std::move(result));
      if (const auto good = std::ranges::find(addresses_, dialer_.last_good_address_); good != addresses_.end()) {
        std::ranges::rotate(addresses_, good + (elsewhere_ ? 1 : 0));
      }
      try_next();
    });
  }

 private:
  void try_next() {
    if (attempts_.size() == addresses_.size()) {
      return;
    }
    const std::string& address = addresses_[attempts_.size()];
    attempts_.push_back(start_job<Attempt>(dialer_, address, on_accepted_, [this, address](auto result) {
      if (auto* failure = std::get_if<core::Failure>(&result)) {
        on_failure(std::move(*failure));
        return;
      }
      dialer_.last_good_address_ = address;
      dialer_.local_address_ = std::get<0>(result)->local_address();
      next_ = {};
      attempts_.clear();
      std::exchange(handler_, nullptr)(std::move(result));
    }));
    next_ = after(dialer_.executor_, head_start, [this] { try_next(); });
  }

  void on_failure(core::Failure failure) {
    // An address that got as far as TLS has more to tell than one that is dead.
    if (failures_++ == 0 || failure.code == Errc::tls_failed) {
      best_failure_ = std::move(failure);
    }
    if (failures_ == addresses_.size()) {
      fail(best_failure_.diagnostic, best_failure_.code);
    } else {
      try_next();
    }
  }

  void fail(const std::string& diagnostic, Errc code) {
    next_ = {};
    std::exchange(handler_, nullptr)(
        core::Failure{.code = code, .diagnostic = "cannot connect to " + diagnostic, .maybe_applied = false});
  }

  Dialer& dialer_;
  bool elsewhere_;
  std::function<void()> on_accepted_;
  Handler handler_;
  Resolver::Addresses addresses_;
  std::vector<Operation> attempts_;
  Operation next_;
  std::size_t failures_ = 0;
  core::Failure best_failure_;
};

Dialer::Dialer(const Executor& executor, Route route, const TlsMaterial& tls)
    : executor_{executor},
      route_{std::move(route)},
      resolver_{executor, route_.socket_path.empty() ? route_.first_hop().host : route_.socket_path} {
  const bool server_needs_them = route_.server.scheme == Url::Scheme::https && tls.roots.empty();
  if (tls.verify && (server_needs_them || (route_.proxy && route_.proxy->scheme == Url::Scheme::https))) {
    system_roots_ = read_system_roots();
  }
  set_tls(tls);
}

void Dialer::set_tls(const TlsMaterial& tls) {
  if (route_.server.scheme == Url::Scheme::https) {
    server_tls_ = TlsContext{tls, tls.roots.empty() ? system_roots_ : ""};
  }
  if (route_.proxy && route_.proxy->scheme == Url::Scheme::https) {
    proxy_tls_ = TlsContext{tls, system_roots_};
  }
}

Operation Dialer::dial(bool elsewhere, std::function<void()> on_accepted, Handler handler) {
  return start_job<Race>(*this, elsewhere, std::move(on_accepted), std::move(handler));
}

}  // namespace leasehold::detail::http
