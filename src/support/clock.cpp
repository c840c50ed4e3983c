#include <leasehold/clock.hpp>

#include "support/alarm_queue.hpp"
#include "support/strand_clock.hpp"

#include <ctime>
#include <utility>

namespace leasehold {
namespace {

class SystemClock final : public Clock {
 public:
  explicit SystemClock(std::weak_ptr<const detail::Executor> strand = {}) : strand_{std::move(strand)} {}

  [[nodiscard]] core::Instant elapsed() const noexcept override {
    timespec time{};
    static_cast<void>(::clock_gettime(CLOCK_BOOTTIME, &time));  // It cannot fail for this clock.
    return core::Instant{std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec}};
  }

  [[nodiscard]] core::WallTime wall() const noexcept override {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  }

  // Asio's timers stand still while the machine is suspended, so this can be late. A leader never waits longer than
  // its retry period, and Term::valid() reads the clock itself.
  Operation alarm(const boost::asio::any_io_executor& executor, core::Instant moment,
                  std::function<void()> handler) override {
    const auto now = elapsed();
    const auto delay = std::max(moment, now) - now;
    const auto strand = strand_.lock();
    return strand && *strand == executor ? alarms_.after(executor, delay, std::move(handler))
                                         : detail::after(executor, delay, std::move(handler));
  }

 private:
  std::weak_ptr<const detail::Executor> strand_;
  detail::AlarmQueue alarms_;
};

}  // namespace

std::shared_ptr<Clock> Clock::system() {
  // Never destroyed, since an elector may outlast the other statics.
  static const auto* const clock = new std::shared_ptr<Clock>{std::make_shared<SystemClock>()};
  return *clock;
}

std::shared_ptr<Clock> detail::make_strand_clock(std::weak_ptr<const Executor> strand) {
  return std::make_shared<SystemClock>(std::move(strand));
}

}  // namespace leasehold
