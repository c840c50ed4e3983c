#include <leasehold/job_key.hpp>

#include "recipes/jobs/key_writer.hpp"
#include "runtime/lease_port.hpp"
#include "support/entropy.hpp"

#include <functional>
#include <utility>
#include <variant>

namespace leasehold {

using core::detail::KeyWriter;

std::vector<std::string> done_keys(const core::Record& lease) { return core::detail::done_keys(lease); }

/// Runs a KeyWriter, once the job has succeeded.
struct JobKey::State {
  void wake_at(core::Instant moment) {
    alarm = lease->clock()->alarm(lease->get_executor(), moment, [this] {
      core::detail::Step step{lease->clock()->now()};
      turn(step);
    });
  }

  void receive(core::RequestId id, const core::Reply& reply) {
    if (const auto* snapshot = std::get_if<core::Snapshot>(&reply); snapshot != nullptr && snapshot->record) {
      once.see(*snapshot->record);
    }
    core::detail::Step step{lease->clock()->now()};
    writer->receive(step, id, reply);
    turn(step);
  }

  void turn(core::detail::Step& step) {
    writer->proceed(step);
    for (const auto& action : step.take_actions()) {
      port.perform(*lease, action, std::bind_front(&State::receive, this));
      if (std::holds_alternative<core::Finish>(action)) {
        port.clear();
        alarm = {};
        return;
      }
    }
    wake_at(step.alarm());
  }

  std::unique_ptr<Lock> lease;
  core::detail::OnceMachine once;
  Timings timings;
  core::Duration ride_out;
  std::optional<KeyWriter> writer{};
  detail::LeasePort port{};
  /// Set while the key is being recorded.
  Operation alarm{};
};

JobKey::JobKey(std::unique_ptr<Lock> lease, std::string key, const Timings& timings,
               std::chrono::nanoseconds ride_out) {
  core::validate(timings);
  if (!lease || key.empty() || key.size() > longest_job_key) {
    throw Error{Errc::invalid_options, "a JobKey needs a Lock, and a key of 1 to " + std::to_string(longest_job_key) +
                                           " bytes. Use a date or a version."};
  }
  state_ =
      std::make_unique<State>(State{std::move(lease), core::detail::OnceMachine{std::move(key)}, timings, ride_out});
}

JobKey::~JobKey() = default;

void JobKey::see(const std::optional<core::Record>& lease) {
  if (lease) {
    state_->once.see(*lease);
  }
  if (state_->alarm && recorded()) {
    state_->wake_at(core::long_ago);
  }
}

void JobKey::amend(core::Record& lease) const { state_->once.amend(lease); }

std::chrono::nanoseconds JobKey::start_delay() const { return state_->once.start_delay(state_->timings.retry_period); }

bool JobKey::may_start() const { return state_->once.may_start(); }

void JobKey::succeed(Release release) {
  if (succeeded()) {
    return;
  }
  state_->once.job_ended(core::detail::OnceMachine::JobEnd::by_itself, 0);
  const auto now = state_->lease->clock()->elapsed();
  state_->writer.emplace(
      state_->once, state_->timings,
      release == Release::follows_at_once ? KeyWriter::Release::follows_at_once : KeyWriter::Release::is_held_back, now,
      detail::random_seed(), state_->ride_out);
  state_->wake_at(now);
}

bool JobKey::succeeded() const { return state_->once.succeeded(); }

bool JobKey::recorded() const { return state_->once.recorded(); }

std::chrono::nanoseconds JobKey::patience() const { return state_->ride_out + KeyWriter::patience(state_->timings); }

std::string JobKey::trouble() const { return state_->writer ? state_->writer->trouble() : ""; }

}  // namespace leasehold
