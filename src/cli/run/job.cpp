#include "run/job.hpp"

#include <leasehold/clock.hpp>
#include <leasehold/core/text.hpp>

#include "common/inheritance.hpp"
#include "run/descendants.hpp"

#include <spawn.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

namespace leasehold::cli {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::vector<std::string> environment_of(const RunFlags& flags, const Term& term, const TermPlace& place) {
  std::vector<std::string> settings{"LEASEHOLD_IDENTITY=" + flags.election.options.identity,
                                    "LEASEHOLD_LEASE=" + place.lease,
                                    "LEASEHOLD_TOKEN=" + std::to_string(term.token())};
  if (place.slot) {
    settings.push_back("LEASEHOLD_SLOT=" + std::to_string(*place.slot));
  }
  if (place.tick) {
    const auto since_1970 = static_cast<std::uint64_t>(place.tick->time_since_epoch().count());
    settings.push_back("LEASEHOLD_TICK=" + detail::decimal(since_1970, 1'000'000));
  }
  const auto own = std::ssize(settings);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    const auto name = text.substr(0, text.find('=') + 1);
    if (std::none_of(settings.begin(), settings.begin() + own,
                     [&](const auto& each) { return each.starts_with(name); })) {
      settings.emplace_back(text);
    }
  }
  return settings;
}

/// Those that it would have found ignored without us. But it must hear a request to stop, and see its children end.
sigset_t ignored_by_command(int stop_signal) {
  sigset_t ignored = inherited_ignored_signals();
  for (const int signal : {stop_signal, SIGINT, SIGTERM, SIGCHLD}) {
    sigdelset(&ignored, signal);
  }
  return ignored;
}

pid_t spawn_guard(const detail::Descriptor& socket, std::vector<std::string> words,
                  std::vector<std::string> environment) {
  words.insert(words.begin(), {std::string{guard_name}, std::to_string(socket.get())});
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket.get(), socket.get());  // Which keeps it open through the exec.
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  sigset_t all{};
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  // In a session of its own, no signal to our process group or from our terminal reaches it.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  pid_t guard = 0;
  const int error = ::posix_spawn(&guard, "/proc/self/exe", &files, &attributes, null_terminated(words).data(),
                                  null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::runtime_error{"cannot start the guard process: " +
                             detail::explain_errno(error, error == ENOENT ? "It needs /proc to be mounted." : "")};
  }
  return guard;
}

}  // namespace

Job::Job(boost::asio::io_context& io, const RunFlags& flags, const Term& term, const TermPlace& place,
         Term::Guard keeping)
    : term_{term},
      keeping_{std::move(keeping)},
      stop_signal_{flags.stop_signal},
      grace_{flags.grace_period},
      margin_{(flags.election.options.timings.lease_duration - flags.election.options.timings.renew_deadline) / 2},
      news_{io},
      backstop_{io, boost::asio::steady_timer::time_point::max()},
      longest_silence_{
          std::max<std::chrono::nanoseconds>(flags.election.options.timings.lease_duration, std::chrono::seconds{2})} {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  socket_ = detail::opened(ends[0], "make a socket for the guard process");
  const detail::Descriptor theirs{ends[1]};
  send_deadline();
  guard_ = spawn_guard(theirs, flags.command, environment_of(flags, term, place));
}

void Job::send_deadline() const {
  // The clock first, so that a pause between the two can only make it early.
  const auto now = Clock::system()->elapsed().time_since_epoch();
  send({.kind = Order::Kind::extend,
        .signal = stop_signal_,
        .time = now + term_.remaining(),
        .grace = grace_,
        .margin = margin_,
        .ignored = ignored_by_command(stop_signal_)});
}

void Job::keep_guard_informed() {
  constexpr std::chrono::milliseconds shortest_pause{2};
  const auto pause = std::max<std::chrono::nanoseconds>(term_.remaining() / 4, shortest_pause);
  news_.expires_after(pause);
  news_.async_wait([weak = weak_from_this(), pause](const boost::system::error_code&) {
    const auto self = weak.lock();
    if (!self || !self->term_.valid()) {
      return;
    }
    self->silence_ += pause;
    self->take_reports();
    // A frozen guard would never say that the command has exited.
    if (self->silence_ > self->longest_silence_ && self->guard_ > 0) {
      ::kill(self->guard_, SIGKILL);
    }
    self->send_deadline();
    self->keep_guard_informed();
  });
}

void Job::send(const Order& order) const { ::send(socket_.get(), &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT); }

void Job::stop(ReceivedSignal signal) {
  order_stop({.kind = Order::Kind::stop, .signal = signal.number, .to_group = signal.from_terminal, .grace = grace_});
}

void Job::abort() { order_stop({.kind = Order::Kind::abort, .grace = margin_}); }

void Job::forward(ReceivedSignal signal) {
  send({.kind = Order::Kind::forward, .signal = signal.number, .to_group = signal.from_terminal});
}

void Job::order_stop(const Order& order) {
  told_to_stop_ = true;
  send(order);
  // The guard may be frozen itself.
  const auto overdue = std::chrono::steady_clock::now() + order.grace + margin_ / 2;
  if (overdue < backstop_.expiry()) {
    backstop_.expires_at(overdue);
    backstop_.async_wait([weak = weak_from_this()](const boost::system::error_code& cancelled) {
      if (const auto self = weak.lock(); self && !cancelled && self->guard_ > 0) {
        ::kill(self->guard_, SIGKILL);
      }
    });
  }
}

void Job::reaped(pid_t child) {
  if (child == guard_) {
    guard_ = 0;
    take_reports();
  }
}

void Job::child_stopped(pid_t child) const {
  if (child == guard_) {
    ::kill(guard_, SIGCONT);
  }
}

void Job::take_reports() {
  for (;;) {
    Report report;
    const auto count = ::recv(socket_.get(), &report, sizeof report, MSG_DONTWAIT);
    // The first read fails with a reset if the guard has left any order unread.
    if (count == 0 || (count < 0 && errno != ECONNRESET)) {
      return;
    }
    if (count > 0 && report.kind == Report::Kind::started) {
      group_ = report.number;
    } else if (count > 0 && report.kind == Report::Kind::alive) {
      silence_ = {};
    } else if (count > 0 && report.kind == Report::Kind::exited) {
      early_exit_ = report;
    } else if (count > 0) {
      outcome_ = report;
    }
  }
}

bool Job::is_over(bool has_children) {
  if (guard_ > 0 || outcome_) {
    return guard_ == 0;
  }
  // The guard was killed, and its descendants are ours now.
  signal_family(group_, SIGKILL);
  return !has_children;
}

}  // namespace leasehold::cli
