#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace leasehold::detail {

class TermState;

/// What becomes of the Lease after the application's code has thrown.
enum class Aftermath : std::uint8_t { release, leave_to_expire };

/// One call into the application.
struct Call {
  std::function<void()> code{};
  /// Holds back a term's release until the call is over.
  std::shared_ptr<void> hold{};
  Aftermath aftermath = Aftermath::release;
  /// Set if it only tells the latest state of this subject, so that a later call about the same can stand in for it.
  const void* news_of = nullptr;
};

/// Takes a driver's calls into the application off its executor. It is abstract so that a program on Asio links no
/// code for threads.
class CallbackRelay {
 public:
  CallbackRelay() = default;
  CallbackRelay(const CallbackRelay&) = delete;
  CallbackRelay& operator=(const CallbackRelay&) = delete;
  virtual ~CallbackRelay() = default;

  /// Makes the call after all earlier ones.
  virtual void dispatch(Call call) = 0;

  /// Something has changed that a thread may be waiting for.
  virtual void announce_news() = 0;

  /// Signals the term's stop token. The term is not idle until its stop callbacks have returned.
  virtual void signal_stop(const std::shared_ptr<TermState>& term) = 0;

  /// Returns once every such token shows its stop. Stop callbacks that do not block have returned too.
  virtual void await_signals() = 0;
};

}  // namespace leasehold::detail
