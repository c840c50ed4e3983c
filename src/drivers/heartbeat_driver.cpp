#include <leasehold/core/detail/heartbeat/heartbeat_machine.hpp>
#include <leasehold/heartbeat.hpp>

#include "drivers/driver.hpp"
#include "drivers/settings_from.hpp"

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
        machine_{
            settings_from({.identity = options.identity, .timings = options.timings}, false, lock_->spreads_load())} {}

  /// A Lock must outlive its operations.
  ~HeartbeatDriver() override { requests().clear(); }

  [[nodiscard]] bool alive() const noexcept { return !inherited() && clock()->elapsed() < alive_until_.load(); }

 private:
  void begin() override {
    readiness_ = lock_->keep_ready();
    wake();
  }

  void tick() override { carry_out(machine_.tick(now())); }
  [[nodiscard]] core::Instant wake_at() const override { return machine_.wake_at(); }

  bool follow_up() override {
    const bool stops = take_stop();
    carry_out(stops ? machine_.stop(now()) : core::Actions{});
    return stops;
  }

  void on_finished() override {
    readiness_ = {};
    alive_until_ = core::long_ago;
  }

  void carry_out(const core::Actions& actions) {
    for (const auto& action : actions) {
      if (running()) {
        perform(action);
      }
    }
  }

  void perform(const core::Action& action) {
    if (const auto* read = std::get_if<core::Read>(&action)) {
      requests()[read->id] = lock_->read(read->delivery, reply_handler(read->id));
    } else if (const auto* write = std::get_if<core::Write>(&action)) {
      requests()[write->id] = send(*write);
    } else if (const auto* cancel = std::get_if<core::Cancel>(&action)) {
      requests().erase(cancel->id);
    } else if (const auto* start = std::get_if<core::StartTerm>(&action)) {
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
      tell(*notice);
    } else if (std::holds_alternative<core::Finish>(action)) {
      finish();
    }
  }

  Operation send(const core::Write& write) {
    return write.record.spec.holder.empty() ? lock_->erase(write.record, write.delivery, reply_handler(write.id))
                                            : lock_->write(write.record, write.delivery, reply_handler(write.id));
  }

  Lock::Handler reply_handler(core::RequestId id) {
    return [this, id](core::Reply reply) {
      requests().erase(id);
      turn([&] { carry_out(machine_.on_reply(now(), id, std::move(reply))); });
    };
  }

  void tell_liveness(bool alive) {
    if (callbacks_.on_liveness && !has_failed()) {
      call([&] { callbacks_.on_liveness(alive); });
    }
  }

  void tell(const core::Notice& notice) {
    log(notice);
    if (notice.kind == core::Notice::Kind::twin && callbacks_.on_twin && !has_failed()) {
      call(callbacks_.on_twin);
    }
  }

  const std::unique_ptr<Lock> lock_;
  const HeartbeatCallbacks callbacks_;
  core::detail::HeartbeatMachine machine_;
  Operation readiness_;
  std::atomic<core::Instant> alive_until_ = core::long_ago;
};

}  // namespace detail

Heartbeat::Heartbeat(std::unique_ptr<Lock> lock, HeartbeatCallbacks callbacks, const HeartbeatOptions& options) {
  core::validate_identity(options.identity);
  core::validate(options.timings);
  if (!options.namespace_name.empty() || options.metadata != Metadata{}) {
    throw Error{Errc::invalid_options,
                "namespace_name and metadata are for a Heartbeat on a Client. With a Lock, give them to its Store."};
  }
  driver_ = std::make_shared<detail::HeartbeatDriver>(std::move(lock), std::move(callbacks), options);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Heartbeat::~Heartbeat() { driver_->abandon(); }

void Heartbeat::stop() { driver_->stop(); }

bool Heartbeat::alive() const noexcept { return driver_->alive(); }

std::string Heartbeat::diagnostic() const { return driver_->diagnostic(); }

std::shared_ptr<detail::Driver> Heartbeat::driver() const { return driver_; }

}  // namespace leasehold
