#include "run/guard_process.hpp"

#include <leasehold/clock.hpp>

#include "run/descendants.hpp"
#include "support/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::cli {
namespace {

using std::chrono::nanoseconds;

nanoseconds boot_time() { return Clock::system()->elapsed().time_since_epoch(); }

detail::Descriptor child_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return detail::opened(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children");
}

/// Sockets that a service manager has passed are used only by the process that LISTEN_PID names.
void take_over_sockets(pid_t from) {
  if (const char* owner = std::getenv("LISTEN_PID"); owner != nullptr && owner == std::to_string(from)) {
    ::setenv("LISTEN_PID", std::to_string(::getpid()).c_str(), 1);
  }
}

class GuardProcess {
 public:
  explicit GuardProcess(int socket) : socket_{socket} {}

  void run(char** command) {
    take_orders();
    // leasehold may have been held up, or stopped, since it started us.
    if (stopped_ || boot_time() >= lease_.time) {
      report({Report::Kind::too_late});
      return;
    }
    if (const int error = start(command); error != 0) {
      report({Report::Kind::not_started, error});
      return;
    }
    while (reap()) {
      take_orders();
      act_and_wait();
    }
    report({finished_ ? Report::Kind::finished : Report::Kind::stopped, code_.value_or(1), fatal_signal_});
  }

 private:
  /// A process that forks as it is killed needs another round.
  static constexpr std::chrono::milliseconds kill_period{10};

  void report(const Report& news) const { ::send(socket_.get(), &news, sizeof news, MSG_NOSIGNAL | MSG_DONTWAIT); }

  /// Returns an errno.
  int start(char** command) {
    std::array<int, 2> ends{-1, -1};
    const detail::Descriptor failures =
        detail::opened(::pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "make a pipe");
    const pid_t guard = ::getpid();
    command_ = group_ = ::fork();
    if (command_ == 0) {
      ::setpgid(0, 0);
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      report({Report::Kind::started, ::getpid()});
      take_over_sockets(leasehold_);
      for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        static_cast<void>(std::signal(signal, sigismember(&lease_.ignored, signal) == 1 ? SIG_IGN : SIG_DFL));
      }
      sigset_t none{};
      sigemptyset(&none);
      ::sigprocmask(SIG_SETMASK, &none, nullptr);
      if (::getppid() == guard) {
        ::execvp(*command, command);
      }
      const int error = errno;
      ::_exit(::write(ends[1], &error, sizeof error) < 0 ? 126 : 127);
    }
    int error = command_ < 0 ? errno : 0;
    ::close(ends[1]);
    // An exec can hang on its file system, and must not keep us from the deadline.
    pollfd done{failures.get(), POLLIN, 0};
    const auto left = std::chrono::floor<std::chrono::milliseconds>(lease_.time - boot_time());
    if (::poll(&done, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0))) > 0 &&
        ::read(failures.get(), &error, sizeof error) > 0) {
      ::waitpid(command_, nullptr, 0);
    }
    return error;
  }

  void take_orders() {
    while (!orphaned_) {
      Order order;
      const auto count = ::recv(socket_.get(), &order, sizeof order, MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) {
        return;
      }
      if (count != sizeof order) {
        orphaned_ = true;
        stop_all(lease_.margin);
      } else if (order.kind == Order::Kind::extend) {
        lease_ = order;
        report({Report::Kind::alive});
      } else if (order.kind == Order::Kind::stop) {
        stop_command(order);
      } else if (order.kind == Order::Kind::abort) {
        stop_all(lease_.margin);
      } else {
        signal_command(order);
      }
    }
  }

  void signal_command(const Order& order) const {
    // The group is empty if the command has moved to another.
    if (command_ > 0 && (!order.to_group || ::kill(-command_, order.signal) != 0)) {
      ::kill(command_, order.signal);
    }
  }

  /// Its descendants are left to it, since a master may need its workers in order to drain.
  void stop_command(const Order& order) {
    kill_at_ = std::min(kill_at_, boot_time() + order.grace);
    if (!std::exchange(stopped_, true)) {
      signal_command(order);
      signal_family(group_, SIGCONT);
    }
  }

  /// The descendants get SIGTERM, since the command's own stop signal may mean anything to them.
  void stop_all(nanoseconds grace) {
    stop_command({.signal = lease_.signal, .grace = grace});
    if (!std::exchange(descendants_stopped_, true)) {
      signal_family(group_, SIGTERM, command_);
      signal_family(group_, SIGCONT);
    }
  }

  /// Returns whether any descendant is left. As their subreaper, we are the last parent of each.
  bool reap() {
    for (signalfd_siginfo ignored{}; ::read(children_.get(), &ignored, sizeof ignored) > 0;) {
    }
    for (;;) {
      int status = 0;
      const pid_t child = ::waitpid(-1, &status, WNOHANG);
      if (child < 0) {
        return false;
      }
      if (child == 0) {
        break;
      }
      if (child == command_) {
        command_ = 0;
        fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        code_ = fatal_signal_ != 0 ? 128 + fatal_signal_ : WEXITSTATUS(status);
        finished_ = !stopped_;
      }
    }
    if (finished_ && !stopped_) {
      report({Report::Kind::exited, code_.value_or(1), fatal_signal_});
      if (::getppid() == leasehold_) {
        ::kill(leasehold_, SIGCHLD);
      }
    }
    if (code_) {
      stop_all(lease_.grace);
    }
    return true;
  }

  void act_and_wait() {
    const auto now = boot_time();
    if (now >= lease_.time) {
      stop_all(lease_.time + lease_.margin - now);
    }
    if (now >= kill_at_) {
      signal_family(group_, SIGKILL);
    }
    const auto wake =
        now >= kill_at_ ? now + kill_period : std::min(kill_at_, now < lease_.time ? lease_.time : kill_at_);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(wake);
    const itimerspec alarm{{}, {seconds.count(), (wake - seconds).count()}};
    // It cannot fail for a timer of our own and a time that is ahead.
    static_cast<void>(::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &alarm, nullptr));
    std::array<pollfd, 3> waits{
        {{orphaned_ ? -1 : socket_.get(), POLLIN, 0}, {children_.get(), POLLIN, 0}, {timer_.get(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), -1);
  }

  detail::Descriptor socket_;
  detail::Descriptor children_ = child_signals();
  /// Unlike poll()'s time-out, it counts the time that the machine is suspended.
  detail::Descriptor timer_ = detail::opened(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC), "make a timer");
  Order lease_;
  nanoseconds kill_at_ = nanoseconds::max();
  pid_t leasehold_ = ::getppid();
  pid_t command_ = 0;
  pid_t group_ = 0;
  std::optional<int> code_;
  int fatal_signal_ = 0;
  /// The command ended before anybody asked it to.
  bool finished_ = false;
  bool stopped_ = false;
  bool descendants_stopped_ = false;
  bool orphaned_ = false;
};

}  // namespace

int run_guard(std::span<char*> words) {
  if (words.size() < 3) {
    return 2;
  }
  const int socket = std::stoi(words[1]);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  ::prctl(PR_SET_NAME, std::string{guard_name}.c_str());
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  GuardProcess{socket}.run(&words[2]);
  return 0;
}

}  // namespace leasehold::cli
