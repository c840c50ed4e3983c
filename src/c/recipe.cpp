#include "c/recipe.hpp"

#include "support/logging.hpp"

#include <poll.h>

#include <algorithm>

using leasehold::c::Event;
using leasehold::c::News;

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
leasehold_recipe::~leasehold_recipe() {
  if (started_) {
    background->driver()->stop();
    events->drop_unread_terms();  // A run would hold the release back.
    // Nobody else will move a sandbox's time to the drain's limit, and a test that has failed must not hang.
    if (sandbox && !leasehold::c::await_stop(over_.get_token(), std::chrono::seconds{10})) {
      while (!over_.stop_requested()) {
        sandbox->advance(std::chrono::seconds{1});
      }
    }
    background->shut_down();
  }
}

void leasehold_recipe::start(std::function<std::string()> reason) {
  background->start([queue = events, over = over_, reason = std::move(reason)](const auto& outcome) mutable {
    News last{.type = LEASEHOLD_FINISHED, .reason = "failed"};
    try {
      last.reason = outcome.error ? throw leasehold::Error{*outcome.error} : reason();
    } catch (const leasehold::Error&) {
      last.error = leasehold::c::error_from(std::current_exception());
    }
    queue->finished(std::move(last));
    over.request_stop();
  });
  started_ = true;
  if (hung_after) {
    background->add_thread([this] { watch_reader(); });
  }
}

std::unique_ptr<Event> leasehold_recipe::next_event(std::chrono::nanoseconds timeout) {
  using namespace std::chrono;
  if (background->driver()->inherited()) {
    return std::make_unique<Event>(
        News{.type = LEASEHOLD_FINISHED,
             .reason = "forked",
             .error = leasehold_error{"already_run", "this process was forked from the one that opened " + kind +
                                                         ", and takes no part in it. Open another here."}});
  }
  for (const auto began = steady_clock::now();;) {
    auto event = events->take();
    if (hung_after) {
      set_hung(false);
    }
    const auto left = timeout - (steady_clock::now() - began);
    if (event || left <= nanoseconds::zero()) {
      return event;
    }
    pollfd readable{events->descriptor(), POLLIN, 0};
    if (::poll(&readable, 1, static_cast<int>(ceil<milliseconds>(std::min<nanoseconds>(left, hours{1})).count())) < 0) {
      return nullptr;
    }
  }
}

void leasehold_recipe::set_withdrawn(bool wish) {
  if (!background->driver()->inherited()) {
    const std::scoped_lock lock{mutex_};
    apply_withdrawal(wish || hung_);
    withdrawn = wish;
  }
}

/// It counts calls, and not time, so that a pause of the whole process is not held against the reader. It runs in real
/// time, since a test that moves a sandbox's does not read meanwhile.
void leasehold_recipe::watch_reader() {
  constexpr unsigned calls = 10;
  while (!leasehold::c::await_stop(over_.get_token(), *hung_after / calls)) {
    if (events->call_reader() > calls) {
      set_hung(true);
    }
  }
}

void leasehold_recipe::set_hung(bool hung) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(hung_, hung) == hung) {
    return;
  }
  if (hung) {
    leasehold::detail::log(
        background->logger(), leasehold::LogLevel::warning,
        "the event loop has not run for " + leasehold::format_duration(*hung_after) +
            ", so this replica gives up its terms, and takes none until it runs again. Move blocking "
            "calls to a thread, or raise hung_after.",
        {{"lease", background->driver()->names().lease}});
    for (const leasehold::Term& term : events->drop_unread_terms()) {
      term.arm_watchdog({});
    }
    events->call_reader();  // In case it came back just now.
  }
  apply_withdrawal(withdrawn || hung);
}

void leasehold_recipe::apply_withdrawal(bool stays_out) {
  ask(*this, "withdraw or rejoin",
      [&](auto& chosen) -> decltype(chosen.withdraw()) { stays_out ? chosen.withdraw() : chosen.rejoin(); });
}
