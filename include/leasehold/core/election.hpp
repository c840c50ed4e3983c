#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/election_machine.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

/// The election as a state machine with no clock, socket or thread, and the records that stores keep for it.
namespace leasehold::core {

class Election;

namespace detail {
/// For the recipes that are built on an election.
inline const ElectionMachine& machine_of(const Election& election);
inline ElectionMachine& machine_of(Election& election);
}  // namespace detail

/// One replica's part in an election, as a state machine with no clock, socket or thread.
///
/// Each input takes the time and returns actions. Carry them out in order, all of them before the next input, and
/// call tick() at wake_at(). The first tick() starts the campaign, and Finish ends it. Not thread-safe.
/// docs/protocol.md has the rules that the comments cite.
class Election {
 public:
  /// Throws Error with Errc::invalid_options.
  explicit Election(Settings settings) : machine_{validated(std::move(settings))} {}

  /// When tick() is next due, or `never`. Any input can change it.
  [[nodiscard]] Instant wake_at() const { return wake_; }

  /// The Lease as last seen. Empty if it is missing, or has not been seen yet.
  [[nodiscard]] const std::optional<Record>& record() const { return machine_.record(); }

  /// Time has passed. Calling it early or late is safe.
  [[nodiscard]] Actions tick(Now now) {
    return run(now, [](Step&) {});
  }

  /// A Read or a Write has been answered, or a Watch has delivered something.
  [[nodiscard]] Actions on_reply(Now now, RequestId id, Reply reply) {
    return run(now, [&](Step& step) { machine_.receive(step, id, std::move(reply)); });
  }

  /// The same, for the actions on the candidate.
  [[nodiscard]] Actions on_candidate_reply(Now now, RequestId id, CandidateReply reply) {
    return run(now, [&](Step& step) { machine_.receive_candidate(step, id, std::move(reply)); });
  }

  /// Leave the election: drain, end the term, release, finish.
  [[nodiscard]] Actions stop(Now now) {
    return run(now, [&](Step& step) { machine_.lifecycle().stop(step); });
  }

  /// Make way, for `heir` if that is not empty, and campaign on. Does nothing outside a term.
  [[nodiscard]] Actions step_down(Now now, std::string heir = {}) {
    return run(now, [&](Step& step) {
      if (machine_.lifecycle().in_term()) {
        machine_.lifecycle().yield(step, std::move(heir));
      }
    });
  }

  /// Make way if leading, and only follow the Lease until rejoin().
  [[nodiscard]] Actions withdraw(Now now) {
    return run(now, [&](Step& step) { machine_.lifecycle().withdraw(step); });
  }

  /// Campaign again after withdraw().
  [[nodiscard]] Actions rejoin(Now now) {
    return run(now, [&](Step& step) { machine_.rejoin(step); });
  }

  /// Replaces Settings::value. Throws Error with Errc::invalid_options, and then changes nothing.
  [[nodiscard]] Actions publish(Now now, std::string value) {
    validate_value(value);
    return run(now, [&](Step&) { machine_.publish(std::move(value)); });
  }

  /// Replaces Settings::priority. Throws Error with Errc::invalid_options, and then changes nothing.
  [[nodiscard]] Actions set_priority(Now now, std::int32_t priority) {
    validate_priority(priority);
    return run(now, [&](Step&) { machine_.set_priority(priority); });
  }

  /// The answer to Drain.
  [[nodiscard]] Actions on_drained(Now now) {
    return run(now, [&](Step& step) { machine_.lifecycle().drained(step); });
  }

  /// The answer to EndTerm. Until it comes, the Lease is neither released nor claimed again.
  [[nodiscard]] Actions on_term_closed(Now now) {
    return run(now, [&](Step&) { machine_.lifecycle().closed(); });
  }

  /// Ends the term at once, for a reason that only the driver can know.
  [[nodiscard]] Actions forfeit(Now now, StopReason reason) {
    return run(now, [&](Step& step) { machine_.lifecycle().forfeit(step, reason); });
  }

 private:
  friend detail::ElectionMachine& detail::machine_of(Election& election);
  friend const detail::ElectionMachine& detail::machine_of(const Election& election);

  using Step = detail::Step;

  static Settings validated(Settings settings) {
    validate(settings);
    return settings;
  }

  template <class Input>
  Actions run(Now now, const Input& input) {
    if (machine_.lifecycle().finished()) {
      return {};
    }
    Step step{now};
    machine_.lifecycle().lapse_if_due(step);
    input(step);
    machine_.proceed(step);
    wake_ = machine_.lifecycle().finished() ? never : step.alarm();
    return step.take_actions();
  }

  detail::ElectionMachine machine_;
  Instant wake_ = long_ago;
};

inline detail::ElectionMachine& detail::machine_of(Election& election) { return election.machine_; }
inline const detail::ElectionMachine& detail::machine_of(const Election& election) { return election.machine_; }

}  // namespace leasehold::core
