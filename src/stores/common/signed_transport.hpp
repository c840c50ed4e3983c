#pragma once

#include "http/credential.hpp"
#include "http/transport.hpp"
#include "stores/common/stored_credentials.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

/// A credential that has to be fetched, in place of a stored one.
class CredentialSupplier {
 public:
  using Handler = std::function<void(std::optional<core::Failure>)>;

  CredentialSupplier() = default;
  CredentialSupplier(const CredentialSupplier&) = delete;
  CredentialSupplier& operator=(const CredentialSupplier&) = delete;
  virtual ~CredentialSupplier() = default;

  /// False if a request should await() a new one.
  [[nodiscard]] virtual bool is_usable() const = 0;
  [[nodiscard]] virtual const Credential& credential() const = 0;
  /// Counts the credentials obtained, and so names the present one.
  [[nodiscard]] virtual std::uint64_t runs() const = 0;

  /// Calls `handler` once, never inline.
  virtual Operation await(std::chrono::nanoseconds timeout, Handler handler) = 0;
  /// The server has accepted or refused the credential that `run` names.
  virtual void judged(std::uint64_t run, bool accepted) = 0;
  /// Credentials are fetched only while such an operation lives, or somebody waits.
  virtual Operation keep_fresh() = 0;
};

/// A transport that adds the credentials of the moment to each request, and reloads them when they are refused.
///
/// Use it on its executor. It must outlive its operations.
class SignedTransport {
 public:
  /// What differs between servers.
  struct Dialect {
    /// All the headers of a request, given the value of an Authorization header, which may be empty.
    std::function<http::Headers(const std::string& authorization)> headers;
    /// Whether a response may be due to a credential that is out of date.
    std::function<bool(const http::Response&)> doubts_credential;
  };

  /// Only `verify` and `names` are taken from `tls`. Throws as StoredCredentials does.
  SignedTransport(const Executor& executor, http::Route route, CredentialSources sources, const http::TlsMaterial& tls,
                  Dialect dialect, const Logger& logger);

  void supply_from(std::unique_ptr<CredentialSupplier> supplier) { supplier_ = std::move(supplier); }

  [[nodiscard]] const StoredCredentials& stored() const { return stored_; }
  [[nodiscard]] const http::Route& route() const { return transport_.route(); }
  [[nodiscard]] const std::string& local_address() const { return transport_.local_address(); }

  /// As Transport::send().
  Operation send(http::Request request, http::Handlers handlers);

  /// As Lock::keep_ready().
  Operation keep_ready();

 private:
  class WaitingRequest;

  Operation send_now(http::Request request, http::Handlers handlers);
  void take_present_credentials();

  Dialect dialect_;
  StoredCredentials stored_;
  std::unique_ptr<CredentialSupplier> supplier_;
  http::TlsMaterial tls_;
  http::Transport transport_;
  /// Both are shared with the requests, of which thousands may be waiting.
  std::shared_ptr<const std::string> authorization_;
  std::shared_ptr<const http::Headers> headers_;
};

}  // namespace leasehold::detail
