#include "events.hpp"

#include <leasehold/core/text.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <chrono>
#include <ctime>
#include <iostream>

namespace leasehold::cli {
namespace {

std::string time_of_day() {
  using std::chrono::system_clock;
  const auto now = system_clock::now();
  const std::time_t seconds = system_clock::to_time_t(now);
  std::tm local{};
  static_cast<void>(::localtime_r(&seconds, &local));
  std::array<char, 32> text{};
  const auto length = std::strftime(text.data(), text.size(), "%F %T.", &local);
  const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch()).count() % 1000;
  return std::string{text.data(), length} + std::to_string(1000 + milliseconds).substr(1);
}

bool print(Output output, nlohmann::ordered_json event, const std::string& sentence) {
  event["monotonic_ns"] = std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
  const auto line = output == Output::json ? event.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)
                                           : time_of_day() + "  " + sentence;
  return (std::cout << line + "\n" << std::flush).good();
}

std::string explain(StopReason reason) {
  switch (reason) {
    case StopReason::released: return "asked to stop";
    case StopReason::yielded: return "making way for another replica";
    case StopReason::deadline_passed: return "no renewal got through in time";
    case StopReason::lease_changed: return "somebody else changed the Lease";
    case StopReason::lease_deleted: return "the Lease was deleted";
    default: return std::string{to_string(reason)};
  }
}

}  // namespace

bool EventPrinter::new_leader(const std::string& leader) const {
  return print(output_, {{"event", "new_leader"}, {"leader", leader}},
               leader.empty() ? "there is no leader" : "the leader is " + quote(leader));
}

bool EventPrinter::started_leading(std::uint64_t token) const {
  return print(output_, {{"event", "started_leading"}, {"token", token}},
               "started leading as " + quote(identity_) + ", with token " + std::to_string(token));
}

bool EventPrinter::stopped_leading(StopReason reason) const {
  return print(output_, {{"event", "stopped_leading"}, {"reason", to_string(reason)}},
               "stopped leading: " + explain(reason));
}

}  // namespace leasehold::cli
