#include "shards.hpp"

#include "shard_member.hpp"
#include "shard_operator.hpp"
#include "shard_ride.hpp"
#include "shard_service.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace simulator {
namespace {

class ShardsRun {
 public:
  explicit ShardsRun(World& world) : world_{world} {
    const bool rates_differ = world_.percent(50);
    for (std::size_t index = 0; index < machines_.size(); ++index) {
      const std::string name(1, static_cast<char>('a' + index));
      const int divisor = world_.percent(25) ? 2 : 1;
      machines_[index] = {.name = name,
                          .identity = world_.percent(10) ? "twin" : name,
                          .timings = {lease / divisor, lease * 2 / 3 / divisor, lease / 4 / divisor},
                          .rate = 1000 + (rates_differ ? static_cast<std::int64_t>(world_.below(3)) * 245 : 0),
                          .boot_offset = world_.between(0s, 1000s),
                          .wall_offset = world_.between(4h, 6h)};
      if (rides_ && world_.percent(85)) {
        machines_[index].ride_out = machines_[index].timings.renew_deadline * 2;
        machines_[index].host = world_.below(3);
      }
    }
  }

  void play() {
    schedule_faults();
    ServedShare{group_, count_}.run_until(calm_at, Story::all_faults);
    operator_.drain("");
    world_.note("", [] { return "THE FAULTS END"; });
    for (ShardMember& member : group_.members) {
      if (member.count() != count_) {
        member.stop();
      }
    }
    world_.run_until(calm_at + longest_ - lease);  // Newcomers are barred for as long as a session can last.
    await_stillness();
    require(!operator_.bars_newcomers(), "a table that was put back is still in use");
    if (world_.percent(25)) {
      check_join_and_leave();
    }
    for (ShardMember& member : group_.members) {
      member.stop();
    }
    world_.run_until(world_.now() + lease);
    require(std::ranges::none_of(group_.members, &ShardMember::alive), "a member never finishes stopping");
    require(group_.store.list().empty() && operator_.stored_table()->members.empty(), "a stop leaves a session behind");
  }

 private:
  using Fault = void (ShardsRun::*)();

  static constexpr Time lease = 6s;
  static constexpr Time calm_at = 5 * lease;

  MessageFaults draw_message_faults() {
    const auto perhaps = [&] { return world_.percent(30) ? world_.below(25) : 0; };
    return {calm_at, perhaps(), perhaps(), perhaps(), 2 * lease, lease, 20ms};
  }

  [[nodiscard]] ShardMember* on(const Machine& machine) {
    const auto found = std::ranges::find_if(
        group_.members, [&](const auto& each) { return each.alive() && &each.machine() == &machine; });
    return found == group_.members.end() ? nullptr : &*found;
  }

  void revive(Machine& machine) {
    if (on(machine) == nullptr && !operator_.bars_newcomers()) {
      const bool miscounts = world_.now() < calm_at && world_.percent(miscount_percent_);
      group_.members.emplace_back(group_, machine, count_ + (miscounts ? 1 : 0)).start();
    }
  }

  // Faults

  void schedule_faults() {
    const auto repeat = [&](std::size_t times, const std::function<void()>& fault) {
      for (; times > 0; --times) {
        world_.at(world_.between({}, calm_at - 1ns), fault);
      }
    };
    const auto perhaps = [&] { return world_.percent(40) ? 1 + world_.below(4) : 0; };
    const Time stagger = world_.percent(50) ? 50ms : 2 * lease;
    for (Machine& machine : machines_) {
      world_.at(world_.between({}, stagger), [this, &machine] { revive(machine); });
      machine.link.watch_forbidden_until = world_.percent(5) ? world_.between({}, calm_at) : Time{};
    }
    for (const Fault fault :
         {&ShardsRun::trouble_link, &ShardsRun::trouble_link, &ShardsRun::trouble_watches, &ShardsRun::pause,
          &ShardsRun::crash, &ShardsRun::stop, &ShardsRun::upset, &ShardsRun::disown}) {
      repeat(perhaps(), [this, fault] { (this->*fault)(); });
    }
    for (const auto fault :
         {&ShardOperator::annotate, &ShardOperator::damage_table, &ShardOperator::damage_session,
          &ShardOperator::put_back_old_table, &ShardOperator::delete_everything, &ShardOperator::damage_hints}) {
      repeat(world_.percent(70) ? perhaps() : 0, [this, fault] { (operator_.*fault)(); });
    }
    if (rides_) {
      repeat(perhaps(), [this] { group_.peers.trouble(victim(), machines_, some_end()); });
      repeat(perhaps(), [this] { strand_some(); });
    }
    repeat(8, [this] { revive(victim()); });
    if (world_.percent(5)) {
      schedule_restore();
    }
    group_.slow_drains = world_.percent(40) ? 30 : 0;
  }

  Machine& victim() { return machines_[world_.below(machines_.size())]; }
  Time some_end() { return std::min(calm_at, world_.now() + world_.between({}, 2 * longest_)); }

  void trouble_link() {
    Machine& machine = victim();
    const Time until = some_end();
    if (machine.link.trouble_until <= world_.now()) {
      world_.inject(Case::link_cut, machine.name);
      machine.link.trouble = static_cast<Link::Trouble>(world_.below(5));
      machine.link.trouble_until = until;
      machine.link.slowness = world_.between({}, std::min(lease, calm_at - until));
    }
  }

  void strand_some() {
    const Time until = some_end();
    for (Machine& machine : machines_) {
      if (machine.link.trouble_until <= world_.now() && world_.percent(75)) {
        world_.inject(Case::link_cut, machine.name);
        machine.link.trouble = static_cast<Link::Trouble>(world_.below(4));
        machine.link.trouble_until = until;
      }
    }
  }

  void trouble_watches() {
    Machine& machine = victim();
    const auto how = world_.below(4);
    const bool table_only = world_.percent(50);
    const Time until = some_end();
    world_.inject(
        std::array{Case::watch_expired, Case::watch_stalled, Case::link_forgotten, Case::watch_lagged}.at(how),
        machine.name);
    machine.link.forgotten = machine.link.forgotten || how == 2;
    for (auto& [name, each] : group_.store.all()) {
      if (table_only && name != ShardStore::group) {
        continue;
      }
      if (how == 0) {
        each.network.end_watches(machine);
      } else if (how < 3) {
        each.network.stall_watches(machine);
      } else {
        std::ranges::for_each(each.network.watches(),
                              [&](auto& watch) { watch->busy_until = std::max(watch->busy_until, until); });
      }
    }
  }

  void pause() {
    if (ShardMember* member = on(victim())) {
      world_.inject(Case::paused, member->name());
      member->pause_until(some_end());
    }
  }

  void crash() {
    ShardMember* member = on(victim());
    if (member == nullptr) {
      return;
    }
    world_.inject(Case::crashed, member->name());
    member->exit();
    const bool has_witness = world_.percent(30);
    for (Server* session : group_.store.sessions()) {
      if (auto record = *session->record(); has_witness && session->last_write().writer == member) {
        record.spec = {.duration = 1s};
        record.mark.reset();
        session->overwrite(record, "witness");
      }
    }
  }

  void stop() {
    if (ShardMember* member = on(victim())) {
      world_.inject(Case::stopped, member->name());
      member->stop();
    }
  }

  void upset() {
    Machine& machine = victim();
    if (world_.percent(30)) {
      world_.inject(Case::empty_list, "operator");
      group_.lists_empty_until = some_end();
    } else if (world_.percent(20)) {
      world_.inject(Case::wall_jump, machine.name);
      machine.wall_offset += world_.between(-1h, 1h);
    } else if (ShardMember* member = on(machine)) {
      world_.inject(Case::shard_watchdog, machine.name);
      member->let_watchdog_expire(static_cast<Shard>(world_.below(count_)));
    }
  }

  void disown() {
    Machine& machine = victim();
    ShardMember* member = on(machine);
    if (member == nullptr || world_.percent(25)) {
      world_.inject(Case::member_withdrew, "operator");
      operator_.drain(world_.percent(70) ? machine.identity : "");
    } else if (world_.percent(50)) {
      world_.inject(Case::member_withdrew, machine.name);
      member->withdraw_until(world_.percent(50) ? some_end()
                                                : std::min(calm_at, world_.now() + world_.between({}, 50ms)));
    } else {
      world_.inject(Case::shard_given_up, machine.name);
      member->give_up(static_cast<Shard>(world_.below(count_)));
    }
  }

  /// The servers are down for long enough to end every session, as they are for a real restore.
  void schedule_restore() {
    const Time down_at = world_.between(lease, calm_at - lease - longest_);
    world_.at(down_at, [this, down_at] {
      for (Machine& machine : machines_) {
        machine.link = {Link::Trouble::refusing, down_at + longest_};
        std::ranges::for_each(group_.store.all(), [&](auto& each) { each.second.network.end_watches(machine); });
      }
    });
    world_.at(down_at + longest_ - 1ns, [this] { operator_.restore_table(); });
  }

  // The calm

  /// How many shards each running member has a term on.
  [[nodiscard]] std::vector<std::size_t> shares() const {
    std::vector<std::size_t> found;
    for (const ShardMember& member : group_.members) {
      if (member.alive()) {
        found.push_back(0);
        for (Shard shard = 0; shard < member.count(); ++shard) {
          found.back() += member.runs(shard) ? 1U : 0U;
        }
      }
    }
    return found;
  }

  [[nodiscard]] bool is_even() const {
    const auto counts = shares();
    return !counts.empty() && std::reduce(counts.begin(), counts.end()) == count_ &&
           std::ranges::max(counts) <= std::ranges::min(counts) + 1;
  }

  [[nodiscard]] bool is_tidy() {
    const auto table = operator_.stored_table();
    return table && table->members.size() == machines_.size() && shares().size() == machines_.size() &&
           group_.store.list().size() == machines_.size() && std::ranges::all_of(table->members, shards::is_active);
  }

  void await_stillness() {
    Time probation{};
    for (bool still = false; !still;) {
      const auto table = operator_.stored_table().value_or(shards::ShardTable{});
      for (const shards::Setbacks& each : table.hints.setbacks) {
        probation = std::max(probation, lease * (1 << (each.count - 1)));
      }
      require(world_.now() < calm_at + 14 * longest_ + probation, !is_even()
                                                                      ? "the shards are never all owned, in even shares"
                                                                  : !is_tidy() ? "a session is left behind"
                                                                               : "the group never falls still");
      std::ranges::for_each(machines_, [this](Machine& machine) { revive(machine); });
      const bool settled = is_even() && is_tidy();
      const auto before = std::pair{group_.store.table().history().size(), group_.terms_started};
      world_.run_until(world_.now() + lease);
      still = settled && is_even() && before == std::pair{group_.store.table().history().size(), group_.terms_started};
    }
    for (Machine& machine : machines_) {
      machine.link.forgotten = false;
    }
  }

  void check_join_and_leave() {
    const std::size_t before = group_.terms_started;
    const auto least = count_ / (machines_.size() + 1);
    revive(newcomer_);
    world_.run_until(world_.now() + group_.rebalance_after - 1ns);
    require(group_.terms_started == before || least == 0, "a newcomer takes shards before rebalance_after");
    world_.run_until(world_.now() + lease);
    require(is_even() && group_.terms_started - before == least, "a join does not move just the shards that must move");
    on(newcomer_)->stop();
    world_.run_until(world_.now() + lease);
    require(is_even() && group_.terms_started - before == 2 * least, "a leave moves other shards than the leaver's");
    world_.reach(Case::fewest_moves);
  }

  World& world_;
  bool rides_ = world_.percent(25);
  /// The longest duration that a session states.
  Time longest_ = rides_ ? 2 * lease : lease;
  std::uint32_t count_ = 1 + static_cast<std::uint32_t>(world_.below(9));
  std::size_t miscount_percent_ = world_.percent(10) ? 40 : 0;
  /// Mostly few, since those seeds are cheap. It takes five for a member to have more than its neighbours to mind.
  std::vector<Machine> machines_{world_.percent(10) ? 5 + world_.below(2) : 1 + world_.below(3)};
  Machine newcomer_{.name = "new", .identity = "new", .timings = {lease, lease * 2 / 3, lease / 4}};
  ShardGroup group_{world_, {world_, draw_message_faults()}, calm_at, world_.percent(50) ? lease : 100ms};
  ShardOperator operator_{group_, longest_};
};

}  // namespace

void play_shards(World& world) {
  const auto story = world.below(100);
  story < 10 ? ShardService{world}.play() : (story < 12 ? ShardRide{world}.play() : ShardsRun{world}.play());
}

}  // namespace simulator
