#include <leasehold/heartbeat.hpp>

#include "recipes/heartbeat/heartbeat_machine.hpp"
#include "runtime/driver.hpp"
#include "runtime/settings_from.hpp"

#include <atomic>

namespace leasehold {
namespace detail {

/// Drives a HeartbeatMachine on a Lease.
class HeartbeatDriver final : public Driver {
 public:
  HeartbeatDriver(std::unique_ptr<Lock> lock, HeartbeatCallbacks callbacks, const HeartbeatOptions& options)
      : Driver{required(lock).get_executor(), lock->clock(), options.logger, {lock->name(), options.identity}},
        lock_{std::move(lock)},
        callbacks_{std::move(callbacks)},
        machine_{checked_settings(options, *lock_)} {}

  /// A Lock must outlive its operations.
  ~HeartbeatDriver() override { port().clear(); }

  [[nodiscard]] bool alive() const noexcept { return !inherited() && clock()->elapsed() < alive_until_.load(); }

 private:
  using Machine = core::detail::HeartbeatMachine;

  static core::Settings checked_settings(const HeartbeatOptions& options, const Lock& lock) {
    auto settings =
        settings_from({.identity = options.identity, .timings = options.timings}, false, lock.spreads_load());
    core::validate(settings);
    return settings;
  }

  void begin() override {
    readiness_ = lock_->keep_ready();
    wake();
  }

  void tick() override { carry_out(machine_.tick(now())); }
  [[nodiscard]] core::Instant wake_at() const override { return machine_.wake_at(); }

  bool follow_up() override {
    const bool stops = take_stop();
    carry_out(stops ? machine_.stop(now()) : Machine::Outputs{});
    return stops;
  }

  void on_finished() override {
    readiness_ = {};
    alive_until_ = core::long_ago;
  }

  void carry_out(const Machine::Outputs& actions) {
    for (const auto& action : actions) {
      if (running()) {
        perform(action);
      }
    }
  }

  void perform(const Machine::Output& action) {
    port().perform(*lock_, action, [this](core::RequestId id, core::Reply reply) {
      turn([&] { carry_out(machine_.on_reply(now(), id, std::move(reply))); });
    });
    if (const auto* start = std::get_if<core::StartTerm>(&action)) {
      alive_until_ = start->deadline;
      tell_liveness(true);
    } else if (const auto* extend = std::get_if<core::ExtendTerm>(&action)) {
      alive_until_ = extend->deadline;
    } else if (const auto* end = std::get_if<core::EndTerm>(&action)) {
      alive_until_ = core::long_ago;
      if (end->reason == StopReason::deadline_passed) {
        log(LogLevel::warning, "the heartbeat has lapsed, so others may soon take this process for dead");
      }
      tell_liveness(false);
    } else if (const auto* notice = std::get_if<core::Notice>(&action)) {
      tell_notice(*notice);
    } else if (std::holds_alternative<core::Finish>(action)) {
      finish();
    }
  }

  void tell_liveness(bool alive) {
    if (callbacks_.on_liveness && !has_failed()) {
      call([&] { callbacks_.on_liveness(alive); });
    }
  }

  void tell_notice(const core::Notice& notice) {
    log(notice);
    if (notice.kind == core::Notice::Kind::twin && callbacks_.on_twin && !has_failed()) {
      call(callbacks_.on_twin);
    }
  }

  const std::unique_ptr<Lock> lock_;
  const HeartbeatCallbacks callbacks_;
  Machine machine_;
  Operation readiness_;
  std::atomic<core::Instant> alive_until_ = core::long_ago;
};

}  // namespace detail

Heartbeat::Heartbeat(std::unique_ptr<Lock> lock, HeartbeatCallbacks callbacks, const HeartbeatOptions& options)
    : Runnable{std::make_shared<detail::HeartbeatDriver>(std::move(lock), std::move(callbacks), options)} {}

bool Heartbeat::alive() const noexcept { return driver_as<detail::HeartbeatDriver>().alive(); }

}  // namespace leasehold
