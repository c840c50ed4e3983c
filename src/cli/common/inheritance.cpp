#include "common/inheritance.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace leasehold::cli {

void reset_inherited_state() {
  inherited_ignored_signals();

  // Otherwise a socket would take the stream's number, and get its text. Writes to a closed output still fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
    }
  }

  // A reader that goes away must not kill a leader before it has released.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // Ignored, it would hide how a child has ended.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  sigset_t needed{};
  sigemptyset(&needed);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) {
    sigaddset(&needed, signal);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &needed, nullptr);
}

void block_stop_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

const sigset_t& inherited_ignored_signals() {
  static const auto ignored = [] {
    sigset_t found{};
    sigemptyset(&found);
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
      if (struct sigaction action{}; ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
        sigaddset(&found, signal);
      }
    }
    return found;
  }();
  return ignored;
}

}  // namespace leasehold::cli
