#include "witness.hpp"

#include "fleet.hpp"
#include "recipes/witness/witness_machine.hpp"

namespace simulator {
namespace {

using core::detail::FileEvidence;

class WitnessProcess final : public Process {
 public:
  WitnessProcess(Cluster& cluster, const Process& dead)
      : Process{cluster.world, dead.machine()},
        cluster_{cluster},
        dead_{dead},
        witness_{{.identity = machine().identity, .timings = machine().timings, .seed = world().bits()},
                 dead.instance().value_or(0),
                 machine().ride_out > Time{} ? written_duration(machine()) : 0s} {}

  void start() override {
    looks_until_ = after(machine().timings.lease_duration);
    cluster_.server.on_change(
        [this](const core::Snapshot&) { world().at(world().now(), [this] { check_late_write(); }); });
    carry_out(witness_.tick(clocks()));
  }

  void stop() override {}
  [[nodiscard]] bool leads() const override { return false; }

 private:
  void check_late_write() {
    const auto& last = cluster_.server.last_write();
    // One that creates the Lease has no version to be refused by.
    if (last.writer == &dead_ && !dead_.alive() && last.time == world().now() &&
        cluster_.server.created_at() != last.time) {
      world().reach(Case::witness_saw_late_write);
      require(alive() || world().now() >= looks_until_ || cluster_.restored,
              "a witness stops looking while a write can still land");
    }
  }

  void carry_out(const core::Actions& actions) {
    for (const auto& action : actions) {
      if (const auto* read = std::get_if<core::Read>(&action)) {
        send(read->id, read->delivery, [this] { return cluster_.server.get(); });
      } else if (const auto* write = std::get_if<core::Write>(&action)) {
        send(write->id, write->delivery,
             [this, record = write->record] { return cluster_.server.compare_and_swap(*this, record); });
      } else if (std::holds_alternative<core::EndTerm>(action)) {
        world().inject(Case::witness_released, name());
      } else if (std::holds_alternative<core::Finish>(action)) {
        exit();
        return;
      }
    }
    require(witness_.wake_at() > clocks().elapsed, "a witness asks to be woken in the past");
    if (std::exchange(alarm_, witness_.wake_at()) != alarm_) {
      at(true_time(alarm_), [this, due = alarm_] {
        if (due == alarm_) {
          carry_out(witness_.tick(clocks()));
        }
      });
    }
  }

  void send(core::RequestId id, const core::Delivery& delivery, std::function<core::Reply()> serve) {
    constexpr int most_requests = 1000;
    require(++requests_ < most_requests, "a witness sends too many requests");
    cluster_.network.call(*this, delivery, std::move(serve), [this, id](core::Reply reply) {
      carry_out(witness_.on_reply(clocks(), id, std::move(reply)));
    });
  }

  Cluster& cluster_;
  const Process& dead_;
  core::detail::WitnessMachine witness_;
  core::Instant alarm_ = core::never;
  Time looks_until_{};
  int requests_ = 0;
};

FileEvidence genuine_file(bool lock_is_free) { return {{"boot", 1, 2}, {"boot", 1, 2}, lock_is_free, true}; }

void show_file(Cluster& cluster, const Process& process, const FileEvidence& file, Time when) {
  cluster.world.at(when, [&cluster, &process, file] {
    if (proves_death(file)) {
      cluster.world.note(process.name(), [] { return "is dead, says its witness"; });
      cluster.witnesses.emplace_back(std::make_unique<WitnessProcess>(cluster, process))->start();
    }
  });
}

}  // namespace

void crash(Cluster& cluster, Process& process) {
  World& world = cluster.world;
  world.inject(Case::crashed, process.name());
  process.exit();
  for (auto count = process.machine().has_witness ? world.below(4) : 0; count > 0; --count) {
    show_file(cluster, process, genuine_file(true),
              world.percent(60) ? world.now() : world.between(world.now(), std::max(world.now(), cluster.calm_at)));
  }
}

void destroy_elector(Cluster& cluster, Process& process) {
  World& world = cluster.world;
  world.inject(Case::elector_destroyed, process.name());
  const Time exits = world.between(world.now(), cluster.calm_at - 1ns);
  world.at(exits, [&process] { process.exit(); });
  process.pause_until(exits + 1ns);
  const Time closes =
      process.after(core::detail::lock_outlasts_elector_by(process.record(), process.instance().value_or(0)));
  show_file(cluster, process, genuine_file(true), std::max(world.now(), std::min(closes, exits)));
}

void mislead_witness(Cluster& cluster, Process& process) {
  FileEvidence file = genuine_file(true);
  switch (cluster.world.below(5)) {
    case 0: file.lock_was_free = false; break;
    case 1: file.locks_exclude = false; break;
    case 2: file.actual.boot_id = "another machine's"; break;
    case 3: ++file.actual.device; break;
    default: ++file.actual.inode;
  }
  cluster.world.inject(Case::file_misleads, process.name());
  show_file(cluster, process, file, cluster.world.now());
}

void check_prompt_release(Cluster& cluster, Process& leader, Time round_trip) {
  World& world = cluster.world;
  cluster.stable_from = Time::max();
  leader.machine().link = {};
  leader.exit();
  show_file(cluster, leader, genuine_file(true), world.now());
  // Its last renewal, and each follower that names itself, can cost the witness a conflict and a read.
  world.run_until(world.now() + leader.machine().timings.retry_period / 8 + 8 * round_trip);
  require(!core::detail::is_term_of(cluster.server.record(), leader.instance().value_or(0)),
          "a witness is slow to release");
  world.reach(Case::witness_was_prompt);
}

}  // namespace simulator
