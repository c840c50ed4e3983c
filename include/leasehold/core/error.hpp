#pragma once

#include <leasehold/core/printing.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace leasehold {

/// What went wrong, for programs. The diagnostic beside it names the cause and the cure, for people.
enum class Errc : std::uint8_t {
  // Thrown at once, before anything is sent.
  invalid_options = 1,  ///< An option is out of range, or contradicts another.
  invalid_name,         ///< The store would refuse the name.
  invalid_config,       ///< The settings for reaching the store cannot be used.
  // Met at run time, and retried.
  unreachable,               ///< A connection could not be made, or broke.
  timed_out,                 ///< No answer came in time.
  tls_failed,                ///< The handshake failed, as when a certificate is not trusted.
  credentials_unavailable,   ///< A credential's file or plugin gave nothing usable.
  unauthorized,              ///< The server does not accept the credentials.
  forbidden,                 ///< A permission is missing.
  namespace_unavailable,     ///< The namespace is missing, or is being deleted.
  throttled,                 ///< The server asks for fewer requests.
  server_error,              ///< The server failed to handle the request.
  rejected,                  ///< The request was refused for what it holds or asks.
  bad_reply,                 ///< The answer could not be understood.
  limit_exceeded,            ///< An answer is too large, or too deeply nested.
  coordination_unavailable,  ///< The server holds no coordinated elections.
  // Routine answers from a store.
  conflict,     ///< The record has changed since the writer saw it.
  watch_ended,  ///< It is time to watch again.
  // Ends of a run.
  unsupported_server,  ///< The server's resource versions are not numbers, so they cannot be tokens.
  leadership_lost,     ///< A term was lost under AfterLoss::end_run.
  callback_failed,     ///< A callback threw.
  already_run,         ///< async_run() was called a second time.
  /// A store cannot watch, though it has the permission. The recipes poll instead.
  watch_unavailable,
};

/// The enumerator's name.
constexpr std::string_view to_string(Errc code) {
  switch (code) {
    case Errc::invalid_options: return "invalid_options";
    case Errc::invalid_name: return "invalid_name";
    case Errc::invalid_config: return "invalid_config";
    case Errc::unreachable: return "unreachable";
    case Errc::timed_out: return "timed_out";
    case Errc::tls_failed: return "tls_failed";
    case Errc::credentials_unavailable: return "credentials_unavailable";
    case Errc::unauthorized: return "unauthorized";
    case Errc::forbidden: return "forbidden";
    case Errc::namespace_unavailable: return "namespace_unavailable";
    case Errc::throttled: return "throttled";
    case Errc::server_error: return "server_error";
    case Errc::rejected: return "rejected";
    case Errc::bad_reply: return "bad_reply";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::coordination_unavailable: return "coordination_unavailable";
    case Errc::conflict: return "conflict";
    case Errc::watch_ended: return "watch_ended";
    case Errc::unsupported_server: return "unsupported_server";
    case Errc::leadership_lost: return "leadership_lost";
    case Errc::callback_failed: return "callback_failed";
    case Errc::already_run: return "already_run";
    case Errc::watch_unavailable: return "watch_unavailable";
  }
  return "unknown";
}

namespace detail {

class ErrorCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leasehold"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Errc>(value)) {
      case Errc::invalid_options: return "invalid options";
      case Errc::invalid_name: return "invalid name";
      case Errc::invalid_config: return "invalid configuration";
      case Errc::unreachable: return "server unreachable";
      case Errc::timed_out: return "timed out";
      case Errc::tls_failed: return "TLS failed";
      case Errc::credentials_unavailable: return "credentials unavailable";
      case Errc::unauthorized: return "credentials refused";
      case Errc::forbidden: return "permission missing";
      case Errc::namespace_unavailable: return "namespace unavailable";
      case Errc::throttled: return "throttled";
      case Errc::server_error: return "server error";
      case Errc::rejected: return "request rejected";
      case Errc::bad_reply: return "unexpected reply";
      case Errc::limit_exceeded: return "limit exceeded";
      case Errc::coordination_unavailable: return "coordinated election unavailable";
      case Errc::conflict: return "conflict";
      case Errc::watch_ended: return "watch ended";
      case Errc::unsupported_server: return "unsupported server";
      case Errc::leadership_lost: return "leadership lost";
      case Errc::callback_failed: return "a callback threw";
      case Errc::already_run: return "already run";
      case Errc::watch_unavailable: return "cannot watch";
    }
    return "unknown error";
  }
};

}  // namespace detail

/// The category of Errc. Categories compare by address, so every shared object must resolve this to one instance.
[[gnu::visibility("default")]] inline const std::error_category& error_category() noexcept {
  // Never destroyed, since an elector may outlast the other statics.
  static const union Lasting {
    detail::ErrorCategory category{};
    ~Lasting() {}
  } lasting{};
  return lasting.category;
}

/// Lets an Errc convert to a std::error_code, and compare with one.
inline std::error_code make_error_code(Errc code) noexcept { return {static_cast<int>(code), error_category()}; }

/// A code, and in what() a diagnostic that never holds a credential.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  /// `diagnostic` becomes what().
  Error(Errc code, const std::string& diagnostic) : std::runtime_error{diagnostic}, code_{code} {}

  /// Compares equal to an Errc.
  [[nodiscard]] std::error_code code() const noexcept { return make_error_code(code_); }

 private:
  Errc code_;
};

}  // namespace leasehold

/// @cond
template <>
struct std::is_error_code_enum<leasehold::Errc> : std::true_type {};
/// @endcond
