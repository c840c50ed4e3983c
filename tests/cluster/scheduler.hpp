#pragma once

// kube-scheduler stands for client-go.

#include "contest.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace test {

inline Moment steady_time(leasehold::core::WallTime time) {
  return std::chrono::steady_clock::now() + (time - std::chrono::system_clock::now());
}

/// Run it with TZ=UTC.
inline Words scheduler_command(const std::string& kubeconfig, const std::string& in, const std::string& lease) {
  return {"kube-scheduler", "--secure-port=0", "--kubeconfig=" + kubeconfig, "--leader-elect-resource-namespace=" + in,
          "--leader-elect-resource-name=" + lease};
}

/// When it first logged `text`, which is in lower case.
inline std::optional<Moment> scheduler_logged(const Process& scheduler, const std::string& text) {
  // "I1225 13:56:58.123456 ... successfully acquired lease"
  const auto log = leasehold::detail::lower_case(scheduler.err());
  const auto at = log.find(text);
  if (at == std::string::npos) {
    return std::nullopt;
  }
  const auto line = log.substr(log.rfind('\n', at) + 1);
  const auto today = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const auto date = leasehold::detail::format_time(today).substr(0, 5) + line.substr(1, 2) + "-" + line.substr(3, 2);
  return steady_time(leasehold::detail::parse_time(date + "T" + line.substr(6, 15) + "Z").value());
}

}  // namespace test
