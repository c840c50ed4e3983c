#include "c/term.hpp"

#include <leasehold/core/text.hpp>

#include "c/boundary.hpp"

#include <chrono>

using leasehold::c::given;
using leasehold::c::guarded;

namespace {

/// Null unless it is a run that has not been reported.
std::unique_ptr<leasehold::c::Work> run_to_report(leasehold_term& term) {
  auto work = term.take_work();
  if (work && !work->run && !term.give_up) {
    leasehold::c::refuse("a run cannot be reported by a handle from leasehold_term_keep(). Use the event's own.");
  }
  return work && work->run ? std::move(work) : nullptr;
}

}  // namespace

int leasehold_term_valid(const leasehold_term* term) { return term != nullptr && term->term.valid() ? 1 : 0; }

double leasehold_term_remaining(const leasehold_term* term) {
  return term != nullptr ? std::chrono::duration<double>{term->term.remaining()}.count() : 0;
}

int leasehold_term_stopping(const leasehold_term* term) {
  return leasehold_term_valid(term) == 0 || term->stop.stop_requested() ? 1 : 0;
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

leasehold_error* leasehold_term_done(leasehold_term* term) {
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

void leasehold_term_free(leasehold_term* term) { delete term; }
