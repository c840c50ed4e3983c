#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/term_end.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/schedule.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace leasehold {

/// Who holds a Lease, as far as one process knows. It can be a moment out of date, so never act as leader on it.
struct Leader {
  /// Empty if there is none.
  std::string identity{};
  /// What it publishes: see Options::value. Anybody who may write the Lease can set it.
  std::string value{};

  /// Compares every field.
  bool operator==(const Leader&) const = default;
};

/// Its identity, quoted, and then any value in brackets. Or `nobody`.
inline std::string to_string(const Leader& leader) {
  return leader.identity.empty()
             ? "nobody"
             : quote(leader.identity) + (leader.value.empty() ? "" : " (" + quote(leader.value) + ")");
}

/// How long acknowledged renewals took.
struct RenewalTimes {
  /// The upper ends of the histogram's buckets.
  static constexpr std::array<std::chrono::milliseconds, 10> bounds{
      std::chrono::milliseconds{5},    std::chrono::milliseconds{10},   std::chrono::milliseconds{25},
      std::chrono::milliseconds{50},   std::chrono::milliseconds{100},  std::chrono::milliseconds{250},
      std::chrono::milliseconds{500},  std::chrono::milliseconds{1000}, std::chrono::milliseconds{2500},
      std::chrono::milliseconds{10000}};

  /// How many took no longer than each of the bounds.
  std::array<std::uint64_t, bounds.size()> within{};
  std::uint64_t count = 0;           ///< All of them, also those past the last bound.
  std::chrono::nanoseconds total{};  ///< The sum of their times.
};

/// What has happened since an elector was made.
struct Counters {
  std::uint64_t terms_started = 0;                    ///< This replica's own.
  std::map<StopReason, std::uint64_t> terms_ended{};  ///< The same, by reason.
  /// Renewals that failed or conflicted. client-go calls what follows the slow path.
  std::uint64_t slow_paths = 0;
  /// Requests that failed.
  std::map<Errc, std::uint64_t> errors{};
  RenewalTimes renewals{};  ///< A histogram of their times.
  /// Terms of other replicas that this one saw a witness release.
  std::uint64_t witness_releases = 0;
  std::map<Cause, std::uint64_t> end_causes{};  ///< The terms that ended, by cause.
  /// How often renewals have used half of their margin.
  std::uint64_t margin_warnings = 0;
};

/// How a replica that has a RideOut fares.
struct RideOutStatus {
  std::vector<std::string> deputies{};  ///< Their identities. Outside a term there are none.
  bool on_promises = false;             ///< The term would have ended by now, but for their promises.
  std::uint64_t rides = 0;              ///< How often that has begun.
};

/// An elector at one moment.
struct Status {
  /// Where an elector is in its run.
  enum class State : std::uint8_t {
    not_started,  ///< The run has not begun.
    following,    ///< It campaigns, and has no valid term.
    withdrawn,    ///< It only follows, until rejoin().
    leading,      ///< It has a valid term.
    /// Still leading, while the work winds down.
    draining,
    finished,  ///< The run is over.
  };

  /// What the Lock calls the Lease, such as `namespace/name`.
  std::string lease{};
  std::string identity{};            ///< This replica's.
  State state = State::not_started;  ///< See also leading().
  Leader leader{};                   ///< Perhaps this replica.
  /// Term::token(), or zero outside a term.
  std::uint64_t token = 0;
  std::chrono::nanoseconds remaining{};  ///< Term::remaining(), or zero outside a term.
  /// What is going wrong with the server at present, or empty.
  std::string trouble{};
  /// Why only a restart would help, or empty. Neither following nor an outage of the server counts.
  std::string stuck{};
  Counters counters{};  ///< Since the elector was made.
  /// Why the last term ended. It is set before on_stopped_leading is called.
  std::optional<TermEnd> last_end{};
  /// A renewal may land up to renew_deadline - retry_period late. This is the part of that time, from 0 to 1, which the
  /// last one left unused, or which is left now if that is less. Outside a term it is 1.
  double margin = 1;
  core::LeaseKind kind = core::LeaseKind::unknown;  ///< That of the Lease, as last seen.
  std::optional<RideOutStatus> ride_out{};          ///< Empty without Options::ride_out.
  std::optional<ScheduleStatus> schedule{};         ///< Empty without a Schedule.

  /// Term::valid(), when this was taken.
  [[nodiscard]] bool leading() const { return state == State::leading || state == State::draining; }
  /// For a liveness probe.
  [[nodiscard]] bool healthy() const { return stuck.empty(); }
};

/// The enumerator's name.
constexpr std::string_view to_string(Status::State value) {
  return detail::name_among(value, "not_started", "following", "withdrawn", "leading", "draining", "finished");
}

}  // namespace leasehold
