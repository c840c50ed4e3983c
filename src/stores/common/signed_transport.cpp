#include "stores/common/signed_transport.hpp"

#include "support/strings.hpp"

#include <utility>

namespace leasehold::detail {

/// A request that has to wait for the files, or for the supplier.
class SignedTransport::WaitingRequest {
 public:
  WaitingRequest(SignedTransport& owner, http::Request request, http::Handlers handlers)
      : owner_{owner}, request_{std::move(request)}, handlers_{std::move(handlers)} {}

  void start() {
    if (owner_.stored_.is_fresh()) {
      await_supplier();
    } else {
      step_ = owner_.stored_.await_refresh([this] { await_supplier(); });
    }
  }

 private:
  void await_supplier() {
    if (!owner_.supplier_ || owner_.supplier_->is_usable()) {
      send();
      return;
    }
    // The supplier has a limit of its own.
    const auto timeout = request_.awaits_login ? std::chrono::nanoseconds::max() : request_.timeout;
    step_ = owner_.supplier_->await(timeout, [this](std::optional<core::Failure> failure) {
      failure ? std::exchange(handlers_.on_end, nullptr)(std::move(*failure)) : send();
    });
  }

  void send() { step_ = owner_.send_now(std::move(request_), std::move(handlers_)); }

  SignedTransport& owner_;
  http::Request request_;
  http::Handlers handlers_;
  Operation step_;
};

SignedTransport::SignedTransport(const Executor& executor, http::Route route, CredentialSources sources,
                                 const http::TlsMaterial& tls, Dialect dialect, const Logger& logger)
    : dialect_{std::move(dialect)},
      stored_{executor, std::move(sources), logger},
      tls_{stored_.roots(), stored_.credential().certificate, stored_.credential().key, tls.verify, tls.names},
      transport_{executor, std::move(route), tls_} {}

Operation SignedTransport::send(http::Request request, http::Handlers handlers) {
  return stored_.is_fresh() && (!supplier_ || supplier_->is_usable())
             ? send_now(std::move(request), std::move(handlers))
             : start_job<WaitingRequest>(*this, std::move(request), std::move(handlers));
}

Operation SignedTransport::keep_ready() {
  return holding(std::make_shared<Operation>(transport_.keep_ready()),
                 supplier_ ? supplier_->keep_fresh() : Operation{});
}

Operation SignedTransport::send_now(http::Request request, http::Handlers handlers) {
  take_present_credentials();
  request.headers = headers_;
  auto on_end = [this, authorization = authorization_, run = supplier_ ? supplier_->runs() : 0,
                 handler = std::move(handlers.on_end)](http::Outcome outcome) {
    auto* response = std::get_if<http::Response>(&outcome);
    const bool refused = response != nullptr ? dialect_.doubts_credential(*response)
                                             : std::get<core::Failure>(outcome).code == Errc::tls_failed;
    if (refused) {
      stored_.doubt();
    }
    if (supplier_ && (refused || response != nullptr)) {
      supplier_->judged(run, !refused);
    }
    if (response != nullptr && response->status / 100 != 2) {
      redact(response->body, *authorization);
    }
    handler(std::move(outcome));
  };
  return transport_.send(std::move(request), {std::move(on_end), std::move(handlers.on_line)});
}

void SignedTransport::take_present_credentials() {
  stored_.adopt_refresh();
  const Credential& credential = supplier_ ? supplier_->credential() : stored_.credential();
  if (tls_.roots != stored_.roots() || tls_.certificate != credential.certificate || tls_.key != credential.key) {
    tls_ = {stored_.roots(), credential.certificate, credential.key, tls_.verify, tls_.names};
    transport_.set_tls(tls_);
  }
  if (!authorization_ || *authorization_ != credential.authorization) {
    authorization_ = std::make_shared<const std::string>(credential.authorization);
    headers_ = std::make_shared<const http::Headers>(dialect_.headers(*authorization_));
  }
}

}  // namespace leasehold::detail
