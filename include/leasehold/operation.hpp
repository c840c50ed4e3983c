#pragma once

#include <functional>
#include <utility>

namespace leasehold {

/// Owns something asynchronous, and cancels it when destroyed or assigned to. Its handler is then not called again.
///
/// Destroy it on the executor of whatever returned it. That may be inside its own handler.
class [[nodiscard]] Operation {
 public:
  Operation() = default;
  /// Calls `cancel` once, when it is destroyed or assigned to. `cancel` must not throw.
  explicit Operation(std::function<void()> cancel) : cancel_{std::move(cancel)} {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  /// Leaves `other` empty.
  Operation(Operation&& other) noexcept { cancel_.swap(other.cancel_); }

  /// Cancels what this owned, and leaves `other` empty.
  Operation& operator=(Operation&& other) noexcept {
    Operation previous{std::move(other)};
    cancel_.swap(previous.cancel_);
    return *this;
  }

  /// Cancels what it owns.
  ~Operation() {
    if (cancel_) {
      cancel_();
    }
  }

  /// Whether it owns something, which may have completed.
  explicit operator bool() const noexcept { return static_cast<bool>(cancel_); }

 private:
  std::function<void()> cancel_;
};

}  // namespace leasehold
