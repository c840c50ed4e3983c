#pragma once

#include "support/descriptor.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <sys/signalfd.h>

#include <csignal>
#include <functional>
#include <optional>
#include <utility>

namespace leasehold::cli {

struct ReceivedSignal {
  int number = 0;
  /// As for Ctrl-C, which a terminal sends to a whole process group.
  bool from_terminal = false;
};

/// Takes signals for the rest of the process's life, so that a late one cannot replace its exit code. Unlike Asio's
/// signal_set, it can be asked what has arrived so far, and tells who sent it. Make it before any thread.
class SignalQueue {
 public:
  SignalQueue(boost::asio::io_context& io, const sigset_t& signals)
      : source_{io,
                detail::opened(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals").release()} {
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  }

  /// Calls `handler` whenever there may be something to take, until close(). It must take all.
  void watch(std::function<void()> handler) {
    source_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                       [this, handler = std::move(handler)](const boost::system::error_code&) {
                         if (source_.is_open()) {
                           watch(handler);
                           handler();
                         }
                       });
  }

  std::optional<ReceivedSignal> take() {
    signalfd_siginfo info{};
    if (!source_.is_open() || ::read(source_.native_handle(), &info, sizeof info) <= 0) {
      return std::nullopt;
    }
    return ReceivedSignal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
  }

  void close() { source_.close(); }

 private:
  boost::asio::posix::stream_descriptor source_;
};

}  // namespace leasehold::cli
