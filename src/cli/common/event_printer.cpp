#include "common/event_printer.hpp"

#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"
#include "support/log_queue.hpp"

#include <sys/epoll.h>

#include <ctime>
#include <utility>

namespace leasehold::cli {
namespace {

constexpr std::size_t most_waiting_events = 250'000;
constexpr std::chrono::milliseconds check_period{20};
/// For the last events of a command with no patience of its own.
constexpr std::chrono::seconds usual_flush{2};

}  // namespace

EventPrinter::EventPrinter(boost::asio::io_context& io, Output output, std::optional<std::chrono::nanoseconds> patience,
                           FailureHandler on_failure)
    : output_{output}, patience_{patience}, on_failure_{std::move(on_failure)}, next_check_{io}, hang_up_{io} {
  ::tzset();  // It reads a file, which the first event must not wait for.
}

// Through an epoll of its own, since Asio would make the descriptor non-blocking for all who share it.
void EventPrinter::watch_reader() {
  auto poller = detail::opened(::epoll_create1(EPOLL_CLOEXEC), "watch standard output");
  if (epoll_event hang_ups_only{}; ::epoll_ctl(poller.get(), EPOLL_CTL_ADD, STDOUT_FILENO, &hang_ups_only) != 0) {
    return;  // It is a file, which has no reader.
  }
  hang_up_.assign(poller.release());
  hang_up_.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code& error) {
    if (!error) {
      fail("standard output is closed, since its reader has gone");
    }
  });
}

void EventPrinter::print(Json event, const std::string& sentence) {
  event["monotonic_ns"] = std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
  auto line = output_ == Output::json ? to_line(event) : time_of_day() + "  " + sentence + "\n";
  auto write = [progress = progress_, line = std::move(line)] {
    if (progress->error == 0) {
      progress->error = detail::write_all(STDOUT_FILENO, line);
      progress->delivered += progress->error == 0 ? 1U : 0U;
    }
  };
  ++printed_;
  if (overflowed_ || writer_.backlog() >= most_waiting_events) {
    overflowed_ = true;
    fail("standard output is full, with " + std::to_string(most_waiting_events) + " events waiting for its reader");
  } else if (writer_.submit(std::move(write))) {
    // Nobody starts or stops work on news of the leader, so a hand-over need not wait for that to be written.
    if (event["event"] != "new_leader") {
      writer_.await_briefly();
    }
    check();
  } else {
    overflowed_ = true;
    fail("no thread can be started to write to standard output");
  }
}

void EventPrinter::check() {
  const auto waiting_since = writer_.busy_since();
  if (const int error = progress_->error; error != 0) {
    fail("standard output is closed or full (" + std::generic_category().message(error) + ")");
  } else if (patience_ && std::chrono::steady_clock::now() - *patience_ > waiting_since) {
    fail("standard output is full, and its reader has left an event waiting for " + format_duration(*patience_));
  } else if (waiting_since != decltype(waiting_since)::max() && !closed_ && !std::exchange(checking_, true)) {
    next_check_.expires_after(check_period);
    next_check_.async_wait([this](const boost::system::error_code&) {
      checking_ = false;
      check();
    });
  }
}

void EventPrinter::fail(const std::string& why) {
  if (const auto handler = std::exchange(on_failure_, nullptr)) {
    handler(why);
  }
}

void EventPrinter::close() {
  closed_ = true;
  next_check_.cancel();
  hang_up_.close();
}

std::optional<std::string> EventPrinter::flush() {
  const std::chrono::nanoseconds wait = on_failure_ ? patience_.value_or(usual_flush) : detail::longest_log_flush;
  writer_.await_idle(std::chrono::steady_clock::now() + wait);
  const std::size_t lost = printed_ - progress_->delivered;
  if (lost == 0) {
    return std::nullopt;
  }
  return (lost == 1 ? "the last event was" : "the last " + std::to_string(lost) + " events were") +
         " not written to standard output";
}

}  // namespace leasehold::cli
