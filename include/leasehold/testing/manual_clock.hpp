#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/detail/export.hpp>

#include <memory>

namespace leasehold::testing {

/// Virtual time, which moves only when told to. Safe from any thread.
class LEASEHOLD_API ManualClock final : public Clock {
 public:
  /// Starts with no alarm set.
  ManualClock();

  [[nodiscard]] core::Instant elapsed() const noexcept override;
  [[nodiscard]] core::WallTime wall() const noexcept override;
  Operation alarm(const boost::asio::any_io_executor& executor, core::Instant moment,
                  std::function<void()> handler) override;

  /// When the next alarm is due, or core::never.
  [[nodiscard]] core::Instant next_alarm() const;

  /// Jumps ahead, as a paused process sees it, and posts the alarms that are then due.
  void advance(core::Duration duration);

  /// Sets the time of day forward or back, and nothing else.
  void shift_wall(core::Duration duration);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace leasehold::testing
