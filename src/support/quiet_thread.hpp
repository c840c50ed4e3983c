#pragma once

#include <leasehold/operation.hpp>

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>
#include <utility>

namespace leasehold::detail {

/// Starts a thread that takes none of the application's signals.
inline std::thread start_quiet_thread(std::function<void()> body) {
  // A thread inherits its creator's mask, which leaves no moment in which it could take a signal.
  sigset_t all{};
  sigset_t previous{};
  sigfillset(&all);
  // A fault goes to the thread that made it. Blocked, it would skip the application's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&all, fault);
  }
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const Operation restore{[&] { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }};
  return std::thread{std::move(body)};
}

}  // namespace leasehold::detail
