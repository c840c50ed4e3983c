#include <leasehold/core/text.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/jobs.hpp>

#include "recipes/jobs/job_rider.hpp"

#include <utility>

namespace leasehold {

std::vector<std::string> done_keys(const core::Record& lease) { return core::detail::done_keys(lease); }

std::optional<DoneTick> last_tick(const core::Record& lease) { return core::detail::done_tick(lease); }

void validate(const Schedule& schedule) {
  const auto require = [](bool holds, const char* otherwise) {
    if (!holds) {
      throw Error{Errc::invalid_options, otherwise};
    }
  };
  require(schedule.period >= core::detail::shortest_period && schedule.period <= core::detail::longest_period,
          "a schedule's period must be from 100ms to ten years, since each tick is written to the store.");
  require(schedule.offset.count() >= 0 && schedule.offset < schedule.period,
          "a schedule's offset must be from zero to just under its period. For 03:00 UTC each day, give a period of "
          "24h and an offset of 3h.");
  require(!schedule.max_run || (schedule.max_run->count() > 0 && *schedule.max_run <= core::detail::longest_period),
          "the longest time for a run must be above zero, and at most ten years. For no limit, leave it out.");
  require(!schedule.finish_within || schedule.finish_within->count() >= 0,
          "finish_within must not be negative. To stop a run at once, give zero.");
}

Term JobRun::term() const { return Term{state_->term}; }

Tick JobRun::tick() const { return state_->tick; }

void JobRun::succeed() const { state_->end({core::detail::RunEnd::succeeded}); }

void JobRun::fail(std::string how) const { state_->end({core::detail::RunEnd::failed, std::move(how)}); }

void attach_job(Elector& elector, const std::string& key, std::function<void(JobRun)> start) {
  detail::JobRider::attach(detail::ElectionDriver::of(elector), key, std::move(start));
}

void attach_schedule(Elector& elector, const Schedule& schedule, std::function<void(JobRun)> start) {
  detail::JobRider::attach(detail::ElectionDriver::of(elector), schedule, std::move(start));
}

}  // namespace leasehold
