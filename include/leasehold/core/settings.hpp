#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/printing.hpp>
#include <leasehold/core/text.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace leasehold {

/// The pace of an election: 1 ms <= retry_period < renew_deadline < lease_duration <= 24 h.
struct Timings {
  /// How long followers wait for a silent holder.
  std::chrono::nanoseconds lease_duration = std::chrono::seconds{15};
  /// How long a term outlives the sending of its last acknowledged write.
  std::chrono::nanoseconds renew_deadline = std::chrono::seconds{10};
  /// How often the leader renews.
  std::chrono::nanoseconds retry_period = std::chrono::seconds{2};

  /// Rides out a 74 s outage of the API server, at the price of 137 s without a leader after a crash.
  static constexpr Timings tolerant() {
    return {std::chrono::seconds{137}, std::chrono::seconds{107}, std::chrono::seconds{26}};
  }
};

/// What an elector does when it loses a term that it did not give up.
enum class AfterLoss : std::uint8_t {
  campaign_again,  ///< Follows, and may lead again.
  end_run          ///< Ends the run with Errc::leadership_lost.
};

/// The enumerator's name.
constexpr std::string_view to_string(AfterLoss value) { return detail::name_among(value, "campaign_again", "end_run"); }

/// What a candidate does while the API server holds no coordinated election.
enum class WithoutCoordination : std::uint8_t {
  wait,  ///< Does not lead until the server chooses it.
  /// Campaigns as an ordinary replica meanwhile.
  fall_back,
};

/// The enumerator's name.
constexpr std::string_view to_string(WithoutCoordination value) {
  return detail::name_among(value, "wait", "fall_back");
}

/// How long a stop waits for guards, unless the options say otherwise.
inline constexpr std::chrono::seconds default_drain_timeout{20};

namespace core {

/// What an Election is made from.
struct Settings {
  /// The name written as holder: 1 to 253 bytes of printable ASCII.
  std::string identity{};
  Timings timings{};  ///< Replicas of one election may differ in these.
  /// How long a stop waits for work in flight before it ends the term and leaves the Lease to expire.
  std::chrono::nanoseconds drain_timeout = default_drain_timeout;
  AfterLoss after_loss = AfterLoss::campaign_again;  ///< Whether a lost term ends the run.
  /// 0 or more. A holder yields to a strictly higher one.
  std::int32_t priority = 0;
  /// Stand as a LeaseCandidate, and let the API server choose.
  bool coordinated = false;
  /// Counts only if `coordinated` is set.
  WithoutCoordination without_coordination = WithoutCoordination::wait;
  /// Feeds the jitter and the instance mark. No two elections may share one: draw it from the system's entropy.
  std::uint64_t seed = 0;
  /// Published with each term: up to 1024 bytes of printable ASCII.
  std::string value{};
  /// For the sake of a server that many share: renew at a random point of each period, and after losing races for
  /// the Lease, hesitate for some milliseconds before the next.
  bool spreads_load = false;
  /// What the log advises when the server leaves a Lease free and holds no election.
  std::string advice_when_idle{};
  /// Added to the record's notes by each write. They say which recipe the Lease belongs to.
  std::map<std::string, std::string> notes{{"kind", "election"}};
};

/// The most that lease_duration and drain_timeout may be.
inline constexpr std::chrono::hours longest_wait{24};

// These throw Error with Errc::invalid_options for what an election cannot run on.

/// Requires 1 to 253 printable ASCII characters.
inline void validate_identity(std::string_view identity) {
  constexpr std::size_t longest = 253;
  if (identity.empty() || identity.size() > longest || !leasehold::detail::is_printable(identity)) {
    throw Error{Errc::invalid_options,
                "the identity " + quote(identity) + " is not 1 to 253 printable ASCII characters. Use the pod's name."};
  }
}

/// Requires at most 1024 printable ASCII characters.
inline void validate_value(std::string_view value) {
  constexpr std::size_t longest = 1024;
  if (value.size() > longest) {
    throw Error{Errc::invalid_options, "the value to publish has " + std::to_string(value.size()) +
                                           " bytes. Shorten it to 1024 printable ASCII characters."};
  }
  if (!leasehold::detail::is_printable(value)) {
    throw Error{Errc::invalid_options, "the value to publish has a character that is not printable ASCII. Encode it."};
  }
}

/// Requires 0 or more.
inline void validate_priority(std::int32_t priority) {
  if (priority < 0) {
    throw Error{Errc::invalid_options,
                "priority (" + std::to_string(priority) +
                    ") is negative. Leave it at 0, and raise those of the replicas that are preferred."};
  }
}

/// Requires the order and the limits that Timings states.
inline void validate(const Timings& timings) {
  const auto require = [](bool holds, const std::string& diagnostic) {
    if (!holds) {
      throw Error{Errc::invalid_options, diagnostic};
    }
  };
  const auto lease = "lease_duration (" + format_duration(timings.lease_duration) + ")";
  const auto renew = "renew_deadline (" + format_duration(timings.renew_deadline) + ")";
  const auto retry = "retry_period (" + format_duration(timings.retry_period) + ")";
  require(timings.retry_period >= std::chrono::milliseconds{1},
          retry + " is under 1ms, which would flood the server. Raise it; the default is 2s.");
  require(timings.renew_deadline < timings.lease_duration,
          renew + " is not shorter than " + lease +
              ", so a successor could start while this replica still leads. Lower renew_deadline or raise "
              "lease_duration; the defaults are 10s and 15s.");
  require(timings.retry_period < timings.renew_deadline,
          retry + " is not shorter than " + renew +
              ", so every term would end before its first renewal. Lower retry_period or raise renew_deadline; the "
              "defaults are 2s and 10s.");
  require(timings.lease_duration <= longest_wait, lease + " is over the limit of 24h. Lower it; the default is 15s.");
}

/// Makes all the checks above, and requires a drain_timeout above zero and at most longest_wait.
inline void validate(const Settings& settings) {
  validate_identity(settings.identity);
  validate_priority(settings.priority);
  validate_value(settings.value);
  validate(settings.timings);
  if (settings.drain_timeout.count() <= 0 || settings.drain_timeout > longest_wait) {
    throw Error{Errc::invalid_options, "drain_timeout (" + format_duration(settings.drain_timeout) +
                                           ") must be above zero and at most 24h. The default is 20s."};
  }
}

}  // namespace core
}  // namespace leasehold
