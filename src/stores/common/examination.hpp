#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/log.hpp>

#include "http/route.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <string>

namespace leasehold::detail {

/// The steps that every store's doctor takes. Each returns whether to go on.
class Examination {
 public:
  using Verdict = Finding::Verdict;

  explicit Examination(const std::function<void(const Finding&)>& report) : report_{report} {}

 protected:
  bool note(Verdict verdict, const std::string& step, const std::string& detail) {
    report_({verdict, step, detail});
    return verdict != Verdict::failed;
  }

  /// `load` returns what it has found, or throws Error. What it logs is a warning.
  bool note_configuration(const std::function<std::string(const Logger&)>& load) {
    std::string found;
    try {
      found =
          load({.hook = [this](const LogEntry& entry) { note(Verdict::warning, "configuration", to_string(entry)); }});
    } catch (const Error& error) {
      return note(Verdict::failed, "configuration", error.what());
    }
    return note(Verdict::ok, "configuration", found);
  }

  /// After a first request, which had no response if there is a `failure`. `unverified` is the warning about TLS.
  bool note_connection(const http::Route& route, const core::Failure* failure, bool skips_verification,
                       const std::string& unverified) {
    if (failure != nullptr && failure->code != Errc::tls_failed) {
      return note(Verdict::failed, failure->code == Errc::credentials_unavailable ? "credentials" : "connection",
                  failure->diagnostic);
    }
    note(Verdict::ok, "connection", route.describe());
    if (failure != nullptr) {
      return note(Verdict::failed, "TLS", failure->diagnostic);
    }
    if (route.server.scheme == http::Url::Scheme::https && !skips_verification) {
      return note(Verdict::ok, "TLS", "the certificate is trusted for " + quote(route.tls_name));
    }
    return !route.socket_path.empty() || note(Verdict::warning, "TLS", unverified);
  }

  /// Times `request`, which returns whether it was answered, and judges whether a term would survive such replies.
  bool note_round_trips(const Timings& timings, const std::function<bool()>& request) {
    std::array<core::Duration, 7> times{};
    for (core::Duration& time : times) {
      const auto began = std::chrono::steady_clock::now();
      if (!request()) {
        return note(Verdict::failed, "round trips", "a request that had worked has failed. Try again.");
      }
      time = std::chrono::ceil<std::chrono::duration<std::int64_t, std::ratio<1, 10'000>>>(
          std::chrono::steady_clock::now() - began);
    }
    std::ranges::sort(times);
    const core::Duration typical = times.at(times.size() / 2);
    const core::Duration allowed = std::min(timings.renew_deadline / 2, timings.renew_deadline - timings.retry_period);
    const auto seen = "writes take " + format_duration(typical) + ", and at worst " + format_duration(times.back()) +
                      ". The timings allow " + format_duration(allowed);
    if (times.back() < allowed / 2) {
      return note(Verdict::ok, "round trips", seen + ", which leaves enough margin");
    }
    return note(typical < allowed ? Verdict::warning : Verdict::failed, "round trips",
                seen + ", which leaves too little margin. Raise the renew deadline and the lease duration.");
  }

 private:
  const std::function<void(const Finding&)>& report_;
};

}  // namespace leasehold::detail
