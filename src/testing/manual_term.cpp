#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/manual_term.hpp>

#include "runtime/term_state.hpp"

namespace leasehold::testing {

ManualTerm::ManualTerm(std::uint64_t token, std::chrono::nanoseconds renew_deadline)
    : clock_{std::make_shared<ManualClock>()},
      renew_deadline_{renew_deadline},
      state_{std::make_shared<leasehold::detail::TermState>(
          std::make_shared<leasehold::detail::Tenure>(clock_, clock_->elapsed() + renew_deadline), token, nullptr)} {}

ManualTerm::~ManualTerm() { end(); }

void ManualTerm::advance(std::chrono::nanoseconds duration) {
  clock_->advance(duration);
  if (!term().valid()) {
    end();
  }
}

void ManualTerm::renew() { state_->tenure().deadline.move_to(clock_->elapsed() + renew_deadline_); }

void ManualTerm::begin_stop() {
  state_->begin_stop();
  state_->signal_stop();
}

void ManualTerm::end() {
  state_->end();
  state_->signal_stop();
}

bool ManualTerm::drained() const { return state_->idle(); }

}  // namespace leasehold::testing
