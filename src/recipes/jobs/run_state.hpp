#pragma once

#include <leasehold/schedule.hpp>

#include "recipes/jobs/ledger.hpp"
#include "runtime/term_state.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::detail {

/// Where a run leaves word of its end for the rider. Safe from any thread.
class RunReport {
 public:
  struct Word {
    core::detail::RunEnd end;
    std::string how{};
  };

  /// Returns false if it has had one.
  bool give(Word word) {
    const std::scoped_lock lock{mutex_};
    if (!std::exchange(given_, true)) {
      word_ = std::move(word);
      return true;
    }
    return false;
  }

  std::optional<Word> take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(word_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<Word> word_;
  bool given_ = false;
};

/// What the copies of a JobRun share. Its term is not idle until it has reported.
class RunState {
 public:
  RunState(std::shared_ptr<TermState> of, Tick at, std::shared_ptr<RunReport> report)
      : term{std::move(of)}, tick{at}, report_{std::move(report)}, hold_{term->hold()} {}
  RunState(const RunState&) = delete;
  RunState& operator=(const RunState&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~RunState() { end({core::detail::RunEnd::cut_short}); }

  void end(RunReport::Word word) {
    if (!term->inherited() && report_->give(std::move(word))) {
      hold_.reset();
      term->wake();
    }
  }

  const std::shared_ptr<TermState> term;
  const Tick tick;

 private:
  std::shared_ptr<RunReport> report_;
  std::shared_ptr<void> hold_;
};

}  // namespace leasehold::detail
