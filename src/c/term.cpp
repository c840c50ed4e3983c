#include "c/term.hpp"

#include <leasehold/core/text.hpp>

#include "c/boundary.hpp"
#include "runtime/term_state.hpp"

#include <chrono>

using leasehold::c::given;
using leasehold::c::guarded;

namespace {

/// Null unless it is a run.
std::unique_ptr<leasehold::c::Work> run_to_report(leasehold_term& term) {
  if (term.give_up) {
    term.take_work();
    return nullptr;
  }
  auto work = term.has_run ? term.take_work() : nullptr;
  if (!work) {
    leasehold::c::refuse(
        "this run cannot be reported. Do that once, before leasehold_term_let_go(), and with the event's own handle.");
  }
  return work;
}

}  // namespace

int leasehold_term_valid(const leasehold_term* term) { return term != nullptr && term->term.valid() ? 1 : 0; }

double leasehold_term_remaining(const leasehold_term* term) {
  return term != nullptr ? std::chrono::duration<double>{term->term.remaining()}.count() : 0;
}

int leasehold_term_stopping(const leasehold_term* term) {
  return leasehold_term_valid(term) == 0 || leasehold::detail::TermState::of(term->term)->stopping() ? 1 : 0;
}

int leasehold_term_idle_for(const leasehold_term* term, double seconds) {
  if (term != nullptr && seconds > 0) {
    leasehold_error_free(guarded(
        [&] { leasehold::c::await_stop(term->term.stop_token(), leasehold::c::from_seconds(seconds, "seconds")); }));
  }
  return 1 - leasehold_term_stopping(term);
}

uint64_t leasehold_term_token(const leasehold_term* term) { return term != nullptr ? term->term.token() : 0; }

leasehold_error* leasehold_term_arm_watchdog(const leasehold_term* term, double timeout) {
  return guarded([&] { given(term, "term")->term.arm_watchdog(leasehold::c::from_seconds(timeout, "timeout")); });
}

leasehold_error* leasehold_term_keep(const leasehold_term* term, leasehold_term** kept) {
  return guarded([&] {
    auto& result = leasehold::c::cleared(kept, "kept");
    if (auto guard = given(term, "term")->term.keep()) {
      result = new leasehold_term{term->term, {.guard = std::move(guard)}, term->give_up};
    }
  });
}

leasehold_error* leasehold_term_let_go(leasehold_term* term) {
  return guarded([&] { given(term, "term")->take_work(); });
}

leasehold_error* leasehold_term_succeed(leasehold_term* term) {
  return guarded([&] {
    if (const auto work = run_to_report(*given(term, "term"))) {
      work->run->succeed();
    }
  });
}

leasehold_error* leasehold_term_fail(leasehold_term* term, const char* how) {
  return guarded([&] {
    const std::string quoted = leasehold::quote(given(how, "how"));
    if (given(term, "term")->give_up) {
      term->give_up(quoted);
    }
    if (const auto work = run_to_report(*term)) {
      work->run->fail(quoted);
    }
  });
}

void leasehold_term_free(leasehold_term* term) {
  const leasehold::c::NoCancellation uninterrupted;
  delete term;
}
