#include "group.hpp"

#include "driven.hpp"
#include "network.hpp"
#include "recipes/heartbeat/heartbeat_machine.hpp"
#include "recipes/membership/membership_machine.hpp"

#include <array>
#include <deque>
#include <list>
#include <map>

namespace simulator {
namespace {

using core::detail::MembershipMachine;
using leasehold::MemberChange;

/// The Leases of a group. A journal gets a version for each change of any, so that one watch can follow them all.
class Group {
 public:
  struct Slot {
    Slot(World& world, const MessageFaults& message_faults, const std::string& name)
        : machine{.name = name, .identity = name}, server{world, name}, network{world, server, message_faults} {}

    Machine machine;
    Server server;
    Network network;
    /// When each state of the server's history began.
    std::vector<Time> changed{Time{}};
    Process* process = nullptr;
  };

  /// All that the journal's version stands for.
  struct Moment {
    std::string changed;
    std::map<std::string, core::Record> leases;
  };

  Group(World& in, const MessageFaults& message_faults, std::size_t size)
      : world{in}, journal{in, "journal"}, network{in, journal, message_faults} {
    while (slots.size() < size) {
      const auto name = "m" + std::to_string(slots.size());
      Slot& slot = slots.try_emplace(name, world, message_faults, name).first->second;
      slot.server.on_change([this, &slot](const core::Snapshot& snapshot) { note_change(slot, snapshot); });
    }
  }

  [[nodiscard]] const Moment& at(const core::Snapshot& snapshot) const {
    return moments_.at(snapshot.record ? static_cast<std::size_t>(*snapshot.record->spec.transitions) : 0);
  }

  /// The longest that one spec of this acquisition has stood. With `present`, how long the present one has.
  [[nodiscard]] Time silence(const std::string& name, std::optional<core::WallTime> since, bool present) const {
    const Slot& slot = slots.at(name);
    const auto& history = slot.server.history();
    Time longest{};
    for (std::size_t first = 0, next = 1; first < history.size(); first = next++) {
      const auto& record = history[first].record;
      while (next < history.size() && record && history[next].record && history[next].record->spec == record->spec) {
        ++next;
      }
      const Time stood = (next < history.size() ? slot.changed[next] : world.now()) - slot.changed[first];
      longest = record && record->spec.acquire_time == since ? std::max(present ? Time{} : longest, stood) : longest;
    }
    return longest;
  }

  World& world;
  Server journal;
  Network network;
  std::map<std::string, Slot> slots;

 private:
  void note_change(Slot& slot, const core::Snapshot& snapshot) {
    slot.changed.push_back(world.now());
    Moment& moment = moments_.emplace_back(Moment{slot.machine.name, moments_.back().leases});
    moment.leases.erase(moment.changed);
    if (snapshot.record) {
      moment.leases[moment.changed] = *snapshot.record;
    }
    journal.overwrite(
        core::Record{.uid = "journal", .spec = {.transitions = static_cast<std::int32_t>(moments_.size() - 1)}}, "");
  }

  std::deque<Moment> moments_{1};
};

class HeartbeatProcess final : public Driven<core::detail::HeartbeatMachine> {
 public:
  HeartbeatProcess(World& world, Group::Slot& slot)
      : Driven{world, slot.machine,
               core::detail::HeartbeatMachine{{.identity = slot.machine.identity,
                                               .timings = slot.machine.timings,
                                               .seed = world.bits(),
                                               .spreads_load = true}}},
        slot_{slot} {}

  void start() override { carry_out(logic().tick(clocks())); }
  void stop() override {
    at(world().now(), [this] { carry_out(logic().stop(clocks())); });
  }
  [[nodiscard]] bool leads() const override { return clocks().elapsed < alive_until_; }

 private:
  void carry_out(const core::detail::HeartbeatMachine::Outputs& actions) {
    for (const auto& action : actions) {
      if (const auto* read = std::get_if<core::Read>(&action)) {
        call(read->id, read->delivery, [this] { return slot_.server.get(); });
      } else if (const auto* write = std::get_if<core::Write>(&action)) {
        call(write->id, write->delivery, [this, record = write->record] { return serve(record); });
      } else if (const auto* erase = std::get_if<core::detail::Erase>(&action)) {
        call(erase->id, erase->delivery, [this, record = erase->record] { return serve_erase(record); });
      } else if (const auto* start = std::get_if<core::StartTerm>(&action)) {
        alive_until_ = start->deadline;
      } else if (const auto* extend = std::get_if<core::ExtendTerm>(&action)) {
        alive_until_ = extend->deadline;
      } else if (const auto* end = std::get_if<core::EndTerm>(&action);
                 end != nullptr && end->reason != leasehold::StopReason::released) {
        world().reach(Case::heartbeat_lapsed);
      } else if (std::holds_alternative<core::Finish>(action)) {
        exit();
      }
    }
    set_alarm();
  }

  void call(core::RequestId id, const core::Delivery& delivery, std::function<core::Reply()> serve) {
    slot_.network.call(*this, delivery, std::move(serve),
                       [this, id](core::Reply reply) { carry_out(logic().on_reply(clocks(), id, std::move(reply))); });
  }

  core::Reply serve_erase(const core::Record& record) {
    if (slot_.server.record() && !slot_.server.would_accept(record)) {
      return core::Failure{leasehold::Errc::conflict};
    }
    slot_.server.overwrite(std::nullopt, name());
    return slot_.server.get();
  }

  core::Reply serve(const core::Record& record) {
    if (record.version == 0 && !slot_.server.record() && alive_until_ != core::long_ago) {
      world().reach(Case::heartbeat_recreated);
    }
    return slot_.server.compare_and_swap(*this, record);
  }

  Group::Slot& slot_;
  core::Instant alive_until_ = core::long_ago;
};

class MembershipProcess final : public Driven<MembershipMachine> {
 public:
  MembershipProcess(Group& group, Machine& machine, Time collect_after)
      : Driven{group.world, machine, MembershipMachine{machine.timings, collect_after, group.world.bits()}},
        group_{group},
        collect_after_{collect_after} {}

  void start() override { carry_out(logic().tick(clocks())); }
  void stop() override {}

  [[nodiscard]] bool knows() const { return known_; }
  [[nodiscard]] bool counts(const std::string& name) const { return members_.contains(name); }

 private:
  void carry_out(const MembershipMachine::Outputs& outputs) {
    for (const auto& output : outputs) {
      std::visit([this](const auto& each) { perform(each); }, output);
    }
    set_alarm();
  }

  void perform(const MembershipMachine::WatchAll& watch) {
    const auto hear = [this, id = watch.id](const core::DirectoryEvent& event) {
      carry_out(logic().on_event(clocks(), id, event));
    };
    world().note(name(), [] { return "lists"; });
    watch_id_ = watch.id;
    watch_ =
        group_.network.watch(*this, watch.delivery, [this, hear, listed = false](const core::Reply& reply) mutable {
          if (const auto* failure = std::get_if<core::Failure>(&reply)) {
            hear(*failure);
            return;
          }
          const auto& [changed, leases] = group_.at(std::get<core::Snapshot>(reply));
          if (std::exchange(listed, true)) {
            hear(
                core::Sighting{changed, {leases.contains(changed) ? std::optional{leases.at(changed)} : std::nullopt}});
            return;
          }
          for (const auto& [name, record] : leases) {
            hear(core::Sighting{name, {record}});
          }
          hear(core::Listed{});
        });
  }

  Network::Handler answering(core::RequestId id) {
    return [this, id](const core::Reply& reply) { carry_out(logic().on_reply(clocks(), id, reply)); };
  }

  void perform(const MembershipMachine::Check& check) {
    const Server& server = group_.slots.at(check.name).server;
    group_.network.call(*this, check.delivery, [&server] { return server.get(); }, answering(check.id));
  }

  void perform(const MembershipMachine::Collect& collect) {
    const auto serve = [this, collect]() -> core::Reply {
      Server& server = group_.slots.at(collect.name).server;
      // As on the real server, a precondition that is left out holds.
      if (server.record() && collect.record.version != 0 && !server.would_accept(collect.record)) {
        return core::Failure{leasehold::Errc::conflict};
      }
      if (const auto lease = server.record()) {
        require(has_stood(collect.name, lease->spec.acquire_time, collect_after_, true), "a live Lease is collected");
        world().reach(Case::collected);
        server.overwrite(std::nullopt, name());
      }
      return server.get();
    };
    group_.network.call(*this, collect.delivery, serve, answering(collect.id));
  }

  void perform(const core::Cancel& cancel) { watch_->open = watch_->open && cancel.id != watch_id_; }
  void perform(const core::Notice& /*notice*/) {}

  void perform(const leasehold::MembershipUpdate& news) {
    known_ = news.known;
    if (!known_) {
      world().reach(Case::group_unknown);
    }
    for (const auto& [kind, member, silence] : news.changes) {
      const auto& lease = group_.slots.at(member.lease).server.record();
      world().note(name(), [&, &who = member.lease, how = static_cast<std::size_t>(kind)] {
        return who + std::array{" joins", " leaves", " expires"}.at(how);
      });
      require((kind == MemberChange::Kind::joined ? members_.emplace(member.lease, member).second
                                                  : members_.erase(member.lease) == 1),
              "joining and leaving do not alternate");
      if (kind == MemberChange::Kind::expired) {
        require(has_stood(member.lease, member.since, {}, false),
                "a member that kept renewing is said to have expired");
        world().reach(Case::member_expired);
      } else if (kind == MemberChange::Kind::left) {
        require(!lease || lease->spec.acquire_time != member.since,
                "a member that is still there is said to have left");
        world().reach(Case::member_left);
      }
    }
  }

  [[nodiscard]] bool has_stood(const std::string& name, std::optional<core::WallTime> since, Time extra,
                               bool present) const {
    const auto& timings = group_.slots.at(name).machine.timings;
    return group_.silence(name, since, present) * machine().rate / 1000 + 1us >= timings.lease_duration + extra;
  }

  Group& group_;
  Time collect_after_;
  std::shared_ptr<Network::Watch> watch_;
  core::RequestId watch_id_ = 0;
  std::map<std::string, leasehold::Member> members_;
  bool known_ = false;
};

class GroupRun {
 public:
  explicit GroupRun(World& world) : world_{world}, group_{world, draw_message_faults(), 1 + world.below(8)} {}

  void play() {
    for (auto& [name, slot] : group_.slots) {
      slot.machine.rate += static_cast<std::int64_t>(world_.below(100));
      world_.at(world_.between({}, lease), [this, &own = slot] { revive(own); });
    }
    world_.at({}, [this] { membership_.start(); });
    for (auto count = world_.below(30); count > 0; --count) {
      world_.at(world_.between({}, calm_at - 1ns), [this] { misbehave(); });
    }
    world_.run_until(calm_at + 4 * lease + collect_after);
    check_settled();

    watcher_.link = {Link::Trouble::dropping, world_.now() + 2 * lease};
    world_.run_until(watcher_.link.trouble_until);
    require(!membership_.knows(), "a membership that is cut off goes on knowing");
    check_members();
    world_.run_until(world_.now() + 2 * lease);
    check_settled();

    for (HeartbeatProcess& process : processes_) {
      process.stop();
    }
    world_.run_until(world_.now() + lease / 3);
    require(std::ranges::none_of(processes_, &HeartbeatProcess::alive), "a heartbeat never finishes stopping");
    check_settled();
  }

 private:
  static constexpr Time lease = leasehold::Timings{}.lease_duration;
  static constexpr Time calm_at = 5 * lease;
  static constexpr Time collect_after = lease / 2;

  MessageFaults draw_message_faults() {
    const auto perhaps = [&] { return world_.percent(45) ? world_.below(40) : 0; };
    return {calm_at, perhaps(), perhaps(), perhaps(), 3 * lease, lease, 20ms};
  }

  void revive(Group::Slot& slot) {
    if (slot.process == nullptr || !slot.process->alive()) {
      slot.process = &processes_.emplace_back(world_, slot);
      slot.process->start();
    }
  }

  void misbehave() {
    Group::Slot& slot =
        std::next(group_.slots.begin(), static_cast<std::ptrdiff_t>(world_.below(group_.slots.size())))->second;
    Machine& machine = world_.percent(50) ? watcher_ : slot.machine;
    const Time until = std::min(calm_at, world_.now() + world_.between({}, 2 * lease));
    const bool running = slot.process != nullptr && slot.process->alive();
    switch (world_.below(9)) {
      case 0: machine.link = {static_cast<Link::Trouble>(world_.below(4)), until}; break;
      case 1: group_.network.end_watches(watcher_); break;
      case 2:
        machine.link.forgotten = true;
        group_.network.stall_watches(machine);
        break;
      case 3:
        for (const auto& watch : group_.network.watches()) {
          watch->busy_until = std::max(watch->busy_until, until);
        }
        break;
      case 4:
        // A pause that was prolonged, or that ended just as a lag does, would deliver a watch's events out of order.
        if (world_.now() > paused_until_) {
          paused_until_ = std::min(until, calm_at - 1ns);
          (running && world_.percent(50) ? *slot.process : membership_).pause_until(paused_until_);
        }
        break;
      case 5: slot.server.overwrite(std::nullopt); break;
      case 6: running ? slot.process->exit() : revive(slot); break;
      case 7: running ? slot.process->stop() : revive(slot); break;
      default: revive(slot);
    }
  }

  void check_members() const {
    for (const auto& [name, slot] : group_.slots) {
      require(membership_.counts(name) == slot.process->alive(), "the members are not those that run");
    }
  }

  void check_settled() const {
    require(membership_.knows(), "the group is unknown, though the faults have ended");
    check_members();
    for (const auto& [name, slot] : group_.slots) {
      require(slot.server.record().has_value() == slot.process->alive(),
              "a dead Lease stays, or a live one is missing");
      require(!slot.process->alive() || slot.process->leads(), "a heartbeat stays lapsed");
    }
  }

  World& world_;
  Group group_;
  Machine watcher_{.name = "onlooker", .rate = 1000 + static_cast<std::int64_t>(world_.below(100))};
  MembershipProcess membership_{group_, watcher_, collect_after};
  std::list<HeartbeatProcess> processes_;
  Time paused_until_{};
};

}  // namespace

void play_group(World& world) { GroupRun{world}.play(); }

}  // namespace simulator
