#include "run/run_flags.hpp"

#include <leasehold/jobs.hpp>

#include "common/usage.hpp"

#include <algorithm>
#include <string>

namespace leasehold::cli {
namespace {

void refuse_if(bool is_wrong, const std::string& why) {
  if (is_wrong) {
    throw Error{Errc::invalid_options, why};
  }
}

void check_key(const RunFlags& flags) {
  const std::size_t size = flags.once_per->size();
  refuse_if(size == 0 || size > longest_job_key, "the key of --once-per has " + std::to_string(size) +
                                                     " bytes, but must have from 1 to " +
                                                     std::to_string(longest_job_key) + ". Use a date or a version.");
  refuse_if(flags.election.slots.has_value(),
            "--once-per cannot be used with --slots, since each slot would run the key. Leave one of them out.");
}

void check_schedule(const RunFlags& flags) {
  refuse_if(flags.election.slots.has_value(),
            "--every cannot be used with --slots, since each slot would run each tick. Leave one of them out.");
  refuse_if(flags.once || flags.once_per || flags.no_wait || flags.timeout,
            "with --every, leasehold stays running and waits for its turn to lead. Leave out --once, --once-per, "
            "--no-wait and --timeout. To limit a run, give --max-run.");
  validate(schedule_of(flags));
}

}  // namespace

Schedule schedule_of(const RunFlags& flags) {
  using std::chrono::microseconds;
  return {.period = std::chrono::floor<microseconds>(*flags.every),
          .offset = std::chrono::floor<microseconds>(flags.offset),
          .missed = flags.missed,
          .max_run = flags.max_run,
          .finish_within = flags.grace_period};
}

RunFlags checked_and_completed(RunFlags flags) {
  refuse_if(flags.command.empty(), "there is no command to run. Give it after --, as in: run --name x -- sleep 10");
  refuse_if(flags.election.names.size() > 1, "run takes one --name. Start a leasehold for each Lease.");
  refuse_if(flags.grace_period.count() < 0 || flags.grace_period > std::chrono::hours{12},
            "--grace-period must be from 0 to 12h. The default is 15s.");
  check_above_zero("--timeout", flags.timeout.value_or(std::chrono::seconds{1}));
  check_above_zero("--max-run", flags.max_run.value_or(std::chrono::seconds{1}));
  if (flags.every) {
    check_schedule(flags);
  } else if (flags.once_per) {
    check_key(flags);
  }
  Options& options = flags.election.options;
  check_timings(options.timings);
  // The drain outlasts the SIGKILL, and the one that follows if the guard is frozen.
  const auto margin = (options.timings.lease_duration - options.timings.renew_deadline) / 4 + std::chrono::seconds{5};
  options.drain_timeout =
      std::min<std::chrono::nanoseconds>((flags.every ? 2 : 1) * flags.grace_period + margin, std::chrono::hours{24});
  return flags;
}

}  // namespace leasehold::cli
