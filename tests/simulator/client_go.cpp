#include "replica.hpp"

#include <tuple>

namespace simulator {
namespace {

/// client-go's elector, as of 1.34. It polls, compares times in whole seconds, and exits when it loses.
class ClientGo final : public Process {
 public:
  ClientGo(Cluster& cluster, Machine& machine)
      : Process{cluster.world, machine},
        cluster_{cluster},
        identity_{"go-" + std::to_string(cluster.world.below(100000))} {}

  void start() override { read_then_write(); }

  void stop() override {
    at(world().now(), [this] {
      if (std::exchange(stopping_, true)) {
        return;
      }
      if (std::exchange(leading_, false)) {
        release();
      } else {
        exit();
      }
    });
  }

  /// A paused client-go leader works on for ever, which is no fault of ours. It is held to its own promise.
  [[nodiscard]] bool leads() const override {
    return leading_ && clocks().elapsed < last_accepted_sent_ + timings().retry_period + timings().renew_deadline;
  }

 private:
  [[nodiscard]] const leasehold::Timings& timings() const { return machine().timings; }

  /// It has one request open at a time, and dials again after a failure.
  [[nodiscard]] core::Delivery delivery() const { return {timings().renew_deadline / 2, failing_}; }

  static auto as_compared(const core::Spec& spec) {
    const auto in_seconds = [](std::optional<core::WallTime> time) {
      return std::chrono::floor<std::chrono::seconds>(time.value_or(core::WallTime{}));
    };
    return std::tuple{spec.holder, spec.duration, in_seconds(spec.acquire_time), in_seconds(spec.renew_time),
                      spec.transitions};
  }

  void read(const std::function<void(const core::Reply&)>& handler) {
    cluster_.network.call(*this, delivery(), [this] { return cluster_.server.get(); }, handler);
  }

  void read_then_write() {
    read([this](const core::Reply& reply) {
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      failing_ = snapshot == nullptr;
      if (stopping_) {
        return;
      }
      if (snapshot == nullptr) {
        try_later();
        return;
      }
      const auto seen = snapshot->record.value_or(core::Record{});
      if (as_compared(seen.spec) != as_compared(record_.spec)) {
        observed_ = clocks().elapsed;
      }
      record_ = seen;
      const bool live = !seen.spec.holder.empty() && clocks().elapsed < observed_ + seen.spec.duration.value_or(0s);
      if (live && seen.spec.holder != identity_) {
        try_later();
      } else {
        write(&ClientGo::try_later);
      }
    });
  }

  void write(void (ClientGo::*otherwise)()) {
    core::Record record = record_;  // Annotations, and so marks, are carried over.
    if (record.spec.holder != identity_) {
      record.spec.transitions = record.version == 0 ? 0 : record.spec.transitions.value_or(0) + 1;
      record.spec.acquire_time = clocks().wall;
    }
    record.spec.holder = identity_;
    record.spec.duration = std::chrono::floor<std::chrono::seconds>(timings().lease_duration);
    record.spec.renew_time = clocks().wall;
    cluster_.network.call(
        *this, delivery(), [this, record] { return cluster_.server.compare_and_swap(*this, record); },
        [this, otherwise, sent = clocks().elapsed](const core::Reply& reply) {
          const auto* snapshot = std::get_if<core::Snapshot>(&reply);
          failing_ = snapshot == nullptr;
          if (!stopping_ && snapshot != nullptr) {
            on_accepted(*snapshot, sent);
          } else if (!stopping_) {
            (this->*otherwise)();
          }
        });
  }

  void on_accepted(const core::Snapshot& snapshot, core::Instant sent) {
    record_ = snapshot.record.value_or(record_);
    observed_ = clocks().elapsed;
    last_accepted_sent_ = sent;
    if (!std::exchange(leading_, true)) {
      world().inject(Case::client_go_led, name());
    }
    cluster_.checker.check_alone(*this);
    at(after(timings().retry_period), [this] {
      renewing_since_ = clocks().elapsed;
      if (!stopping_) {
        write(&ClientGo::read_then_write);
      }
    });
  }

  void try_later() {
    if (leading_ && clocks().elapsed >= renewing_since_ + timings().renew_deadline) {
      stop();
      return;
    }
    const auto period = timings().retry_period;
    at(after(leading_ ? period : world().between(period, period * 22 / 10)), [this] {
      if (!stopping_) {
        read_then_write();
      }
    });
  }

  /// It reads a fresh version, but judges from memory whether it is the holder.
  void release() {
    if (record_.spec.holder != identity_) {
      exit();
      return;
    }
    read([this](const core::Reply& reply) {
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      if (snapshot == nullptr || !snapshot->record) {
        exit();
        return;
      }
      core::Record record = *snapshot->record;
      const bool deposed = record.spec.holder != identity_;
      record.spec = {"", 1s, clocks().wall, clocks().wall, record_.spec.transitions};
      cluster_.network.call(
          *this, delivery(), [this, record, deposed] { return serve_release(record, deposed); },
          [this](const core::Reply&) { exit(); });
    });
  }

  core::Reply serve_release(const core::Record& record, bool deposed) {
    if (!deposed || !cluster_.server.would_accept(record)) {
      return cluster_.server.compare_and_swap(*this, record);
    }
    if (!alive() || world().now() >= cluster_.calm_at || !cluster_.checker.all_saw_the_term()) {
      return core::Failure{};
    }
    world().inject(Case::deposed_release, name());
    cluster_.checker.bar_newcomers_until(world().now() + cluster_.longest_lease);
    cluster_.server.overwrite(record);
    return cluster_.server.get();
  }

  Cluster& cluster_;
  std::string identity_;
  core::Record record_;
  core::Instant observed_{};
  core::Instant last_accepted_sent_{};
  core::Instant renewing_since_{};
  bool leading_ = false;
  bool stopping_ = false;
  bool failing_ = false;
};

}  // namespace

std::unique_ptr<Process> make_client_go(Cluster& cluster, Machine& machine) {
  return std::make_unique<ClientGo>(cluster, machine);
}

}  // namespace simulator
