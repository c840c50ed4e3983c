#pragma once

#include <leasehold/jobs.hpp>
#include <leasehold/leasehold.h>
#include <leasehold/operation.hpp>
#include <leasehold/term.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::c {

/// What a handle holds until the application is done with it.
struct Work {
  /// Holds a sandbox's time still. It goes last.
  Operation awaited{};
  Term::Guard guard{};
  std::optional<JobRun> run{};
};

/// Is told how the work of a term that is not a run has failed.
using GiveUp = std::function<void(const std::string& how)>;

}  // namespace leasehold::c

struct leasehold_term {
  leasehold_term(leasehold::Term of, leasehold::c::Work work, leasehold::c::GiveUp on_failure)
      : term{std::move(of)},
        give_up{std::move(on_failure)},
        has_run{work.run.has_value()},
        work_{new leasehold::c::Work{std::move(work)}} {}
  leasehold_term(const leasehold_term&) = delete;
  leasehold_term& operator=(const leasehold_term&) = delete;
  ~leasehold_term() { take_work(); }

  /// Null after the first time. It takes no lock, which a forked child could find held.
  std::unique_ptr<leasehold::c::Work> take_work() {
    return std::unique_ptr<leasehold::c::Work>{work_.exchange(nullptr)};
  }

  const leasehold::Term term;
  /// Empty for a run.
  const leasehold::c::GiveUp give_up;
  /// It is the handle that reports a run.
  const bool has_run;

 private:
  std::atomic<leasehold::c::Work*> work_;
};
