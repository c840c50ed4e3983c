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
  invalid_options = 1,
  invalid_name,
  invalid_config,
  // Met at run time, and retried.
  unreachable,
  timed_out,
  tls_failed,
  credentials_unavailable,
  unauthorized,
  forbidden,
  namespace_unavailable,
  throttled,
  server_error,
  rejected,
  bad_reply,
  limit_exceeded,
  coordination_unavailable,
  // Routine answers from a store.
  conflict,
  watch_ended,
  // Ends of a run.
  unsupported_server,
  leadership_lost,
  callback_failed,
  already_run,
  // A store cannot watch, though it may. The recipes poll instead.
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

// Categories compare by address, so every shared object must resolve this to one instance.
[[gnu::visibility("default")]] inline const std::error_category& error_category() noexcept {
  // Never destroyed, since an elector may outlast the other statics.
  static const union Lasting {
    detail::ErrorCategory category{};
    ~Lasting() {}
  } lasting{};
  return lasting.category;
}

inline std::error_code make_error_code(Errc code) noexcept { return {static_cast<int>(code), error_category()}; }

/// A code, and in what() a diagnostic that never holds a credential.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& diagnostic) : std::runtime_error{diagnostic}, code_{code} {}

  [[nodiscard]] std::error_code code() const noexcept { return make_error_code(code_); }

 private:
  Errc code_;
};

}  // namespace leasehold

template <>
struct std::is_error_code_enum<leasehold::Errc> : std::true_type {};
