#pragma once

#include "driven.hpp"
#include "peer_network.hpp"
#include "recipes/shards/shards_machine.hpp"
#include "shard_store.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <vector>

namespace simulator {

namespace shards = core::detail;
using leasehold::Shard;
using leasehold::StopReason;

class ShardMember;

/// All that the actors of one run of shards share.
struct ShardGroup {
  World& world;
  ShardStore store;
  Time calm_at;
  Time rebalance_after;
  /// The chance in percent that work is slow to drain.
  std::size_t slow_drains = 0;
  PeerNetwork peers{world, store.message_faults()};
  std::list<PeerNetwork::Port> ports{};
  /// Every process that there has been.
  std::list<ShardMember> members{};
  std::map<Shard, std::uint64_t> last_tokens{};
  std::size_t terms_started = 0;
  /// Until then a list comes back empty, as Nomad's does when it is forbidden.
  Time lists_empty_until{};
};

inline std::string describe_table(const shards::ShardTable* table) {
  std::string text = table == nullptr ? "no table" : "the table";
  for (const shards::TableMember& each : table == nullptr ? std::vector<shards::TableMember>{} : table->members) {
    text += ", " + each.identity + " " + leasehold::detail::to_hex(each.session, 16).substr(0, 6) + " " +
            std::string{shards::table_text::states.at(static_cast<std::size_t>(each.state))} + " " +
            std::to_string(each.shards);
  }
  text += table == nullptr ? "" : "\n" + encode_hints(table->hints, 4096);
  std::ranges::replace(text, '\n', '|');
  return text;
}

/// Drives a ShardsMachine, plays its application, and checks each term that it starts against all others.
class ShardMember final : public Driven<shards::ShardsMachine> {
 public:
  ShardMember(ShardGroup& group, Machine& machine, std::uint32_t count)
      : Driven{group.world, machine,
               shards::ShardsSettings{.group = ShardStore::group,
                                      .count = count,
                                      .member = {.identity = machine.identity,
                                                 .timings = machine.timings,
                                                 .drain_timeout = machine.timings.lease_duration,
                                                 .seed = group.world.bits(),
                                                 .spreads_load = true},
                                      .rebalance_after = group.rebalance_after,
                                      .note_bytes = 4096,
                                      .rations_watches = group.world.percent(30),
                                      .ride_out = machine.ride_out,
                                      .peers = machine.ride_out > Time{} ? &make_port(group, machine, this) : nullptr}},
        group_{group},
        work_(count) {}

  void start() override { carry_out(logic().tick(clocks())); }
  void stop() override {
    at(world().now(), [this] { carry_out(logic().stop(clocks())); });
  }

  void let_watchdog_expire(Shard shard) {
    at(world().now(), [this, shard] { carry_out(logic().forfeit(clocks(), shard, StopReason::watchdog_expired)); });
  }

  void give_up(Shard shard) {
    at(world().now(), [this, shard] { carry_out(logic().give_up(clocks(), shard)); });
  }

  void withdraw_until(Time time) override {
    // A pause can reorder the two.
    for (const Time moment : {world().now(), time}) {
      at(moment, [this, time] { carry_out(logic().set_withdrawn(clocks(), world().now() < time)); });
    }
  }

  /// From now on, the work of those shards soon gives them up. Null: that of none.
  void fail_at(std::function<bool(Shard)> fails) {
    fails_ = std::move(fails);
    for (Shard shard = 0; shard < count(); ++shard) {
      fail_if_due(shard);
    }
  }

  [[nodiscard]] bool serves(Shard shard) const {
    return excludes_others(shard) && work_[shard].phase != Phase::closing && !(fails_ && fails_(shard));
  }

  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(work_.size()); }
  [[nodiscard]] const shards::ShardTable* table() const { return table_.get(); }
  [[nodiscard]] bool runs(Shard shard) const { return excludes_others(shard) && work_[shard].phase == Phase::running; }

 private:
  enum class Phase : std::uint8_t { none, running, draining, closing };

  struct Work {
    Phase phase = Phase::none;
    /// Until when no other member may start the shard, while the session lasts.
    core::Instant exclusive_until = core::long_ago;
    /// Counts the changes of phase, so that an answer to an earlier one is dropped.
    std::uint64_t changes = 0;
  };

  struct Opened {
    ShardStore::Lease* lease;
    bool labels;
    core::RequestId watch_id = 0;
    std::shared_ptr<Network::Watch> watch{};
  };

  /// `member` has yet to be constructed.
  static PeerNetwork::Port& make_port(ShardGroup& group, Machine& machine, ShardMember* member) {
    return group.ports.emplace_back(
        group.peers, machine, [member]() -> Process& { return *member; },
        [member](const PeerMessage& message) {
          member->carry_out(member->logic().on_message(member->clocks(), message));
        });
  }

  [[nodiscard]] bool excludes_others(Shard shard) const {
    return alive() && clocks().elapsed < std::min(session_deadline_, work_[shard].exclusive_until);
  }

  void fail_if_due(Shard shard) {
    if (runs(shard) && fails_ && fails_(shard)) {
      when_done(shard, [this, shard] { carry_out(logic().give_up(clocks(), shard)); });
    }
  }

  void carry_out(const shards::ShardsActions& actions) {
    for (const auto& action : actions) {
      std::visit([this](const auto& each) { perform(each); }, action);
    }
    if (logic().obstacle() == shards::ShardsMachine::Obstacle::other_count) {
      world().reach(Case::other_count);
    }
    set_alarm();
  }

  // The store

  void perform(const shards::OpenLease& open) {
    opened_.emplace(open.lease,
                    Opened{&group_.store.lease(open.name), open.kind == shards::OpenLease::Kind::own_session});
  }

  void perform(const shards::CloseLease& close) {
    send(close.lease, core::Cancel{opened_.at(close.lease).watch_id});
    opened_.erase(close.lease);
  }

  void perform(const shards::OnLease& on) {
    std::visit([&](const auto& each) { send(on.lease, each); }, on.action);
  }

  Network::Handler answering(shards::LeaseHandle lease, core::RequestId id) {
    return [this, lease, id](core::Reply reply) { carry_out(logic().on_reply(clocks(), lease, id, std::move(reply))); };
  }

  template <class Request, class Serve>
  void call(shards::LeaseHandle handle, const Request& request, Serve serve) {
    ShardStore::Lease& lease = *opened_.at(handle).lease;
    lease.network.call(
        *this, request.delivery, [&lease, serve = std::move(serve)] { return serve(lease.server); },
        answering(handle, request.id));
  }

  void send(shards::LeaseHandle lease, const core::Read& read) {
    call(lease, read, [](const Server& server) { return server.get(); });
  }

  void send(shards::LeaseHandle lease, const core::Write& write) {
    core::Record record = write.record;
    if (opened_.at(lease).labels) {
      record.rest = ShardStore::labelled;
    } else if (shards::is_released(record)) {
      world().reach(Case::session_closed);
    }
    call(lease, write,
         [this, record = std::move(record)](Server& server) { return server.compare_and_swap(*this, record); });
  }

  void send(shards::LeaseHandle lease, const shards::Erase& erase) {
    call(lease, erase, [this, record = erase.record](Server& server) -> core::Reply {
      if (server.record() && !server.would_accept(record)) {
        return core::Failure{leasehold::Errc::conflict};
      }
      server.overwrite(std::nullopt, name());
      return server.get();
    });
  }

  void send(shards::LeaseHandle lease, const core::Watch& watch) {
    Opened& opened = opened_.at(lease);
    opened.watch_id = watch.id;
    opened.watch = opened.lease->network.watch(*this, watch.delivery, answering(lease, watch.id));
  }

  void send(shards::LeaseHandle lease, const core::Cancel& cancel) {
    if (const Opened& opened = opened_.at(lease); opened.watch && opened.watch_id == cancel.id) {
      opened.watch->open = false;
    }
  }

  void send(shards::LeaseHandle /*lease*/, const core::Notice& /*notice*/) {}

  void perform(const shards::ListSessions& list) {
    const auto found = std::make_shared<std::vector<core::Sighting>>();
    const auto serve = [this, found] {
      if (world().now() >= group_.lists_empty_until) {
        *found = group_.store.list();
      }
      return core::Snapshot{};
    };
    group_.store.lease(ShardStore::group)
        .network.call(*this, list.delivery, serve, [this, found, id = list.id](const core::Reply& reply) {
          const auto* failure = std::get_if<core::Failure>(&reply);
          carry_out(logic().on_listed(clocks(), id, failure != nullptr ? core::Listing{*failure} : *found));
        });
  }

  // The application

  void perform(const shards::StartSession& start) {
    require(session_deadline_ == core::long_ago, "a session starts before the last has ended");
    session_deadline_ = start.deadline;
  }

  void perform(const shards::ExtendSession& extend) {
    require(clocks().elapsed < session_deadline_, "a session that has lapsed goes on");
    session_deadline_ = extend.deadline;
  }

  void perform(const shards::EndSession& session) {
    const leasehold::TermEnd& end = session.end;
    world().note(name(), [&] { return "ends its session: " + std::string{to_string(end.reason)}; });
    if (end.reason == StopReason::deadline_passed) {
      world().reach(Case::session_lapsed);
    }
    session_deadline_ = core::long_ago;
    for (Work& work : work_) {
      require(end.reason != StopReason::released || clocks().elapsed >= work.exclusive_until,
              "a session is released before its shards have drained");
      work.exclusive_until = core::long_ago;
    }
  }

  void perform(const shards::StartShard& start) {
    world().note(name(),
                 [&] { return "starts shard " + std::to_string(start.shard) + " at " + std::to_string(start.token); });
    require(work_[start.shard].phase == Phase::none, "a shard starts while its last term's work still runs");
    require(clocks().elapsed < session_deadline_, "a shard starts with no session");
    for (const ShardMember& other : group_.members) {
      for (Shard shard = 0; shard < other.count(); ++shard) {
        require((shard != start.shard && other.count() == count()) || !other.excludes_others(shard),
                "a shard has two owners");
      }
    }
    require(start.token > std::exchange(group_.last_tokens[start.shard], start.token), "a shard's token does not rise");
    ++group_.terms_started;
    enter(start.shard, Phase::running).exclusive_until = core::never;
    fail_if_due(start.shard);
  }

  void perform(const shards::DrainShard& drain) {
    require(work_[drain.shard].phase == Phase::running, "a shard drains that does not run");
    enter(drain.shard, Phase::draining);
    when_done(drain.shard, [this, shard = drain.shard] { carry_out(logic().on_drained(clocks(), {&shard, 1})); });
  }

  void perform(const shards::EndShard& end) {
    world().note(name(),
                 [&] { return "ends shard " + std::to_string(end.shard) + ": " + std::string{to_string(end.reason)}; });
    require(work_[end.shard].phase == Phase::running || work_[end.shard].phase == Phase::draining,
            "a shard ends that has not started");
    Work& work = enter(end.shard, Phase::closing);
    work.exclusive_until = std::min(work.exclusive_until, clocks().elapsed + machine().timings.lease_duration);
    if (end.reason == StopReason::yielded || end.reason == StopReason::drain_timed_out) {
      world().reach(end.reason == StopReason::yielded ? Case::shard_moved : Case::shard_drain_timed_out);
    }
    when_done(end.shard, [this, shard = end.shard] {
      enter(shard, Phase::none).exclusive_until = core::long_ago;
      carry_out(logic().on_closed(clocks(), {&shard, 1}));
    });
  }

  Work& enter(Shard shard, Phase phase) {
    work_[shard].phase = phase;
    ++work_[shard].changes;
    return work_[shard];
  }

  void when_done(Shard shard, std::function<void()> answer) {
    Time done = world().now() + world().between({}, 5ms);
    if (world().now() < group_.calm_at && world().percent(group_.slow_drains)) {
      done = std::min(group_.calm_at, done + world().between({}, 3 * machine().timings.lease_duration));
    }
    at(done, [this, shard, changes = work_[shard].changes, answer = std::move(answer)] {
      if (work_[shard].changes == changes) {
        answer();
      }
    });
  }

  void perform(const shards::NewTable& news) {
    if (table_ && news.table && table_->hints.doorkeeper != 0 &&
        table_->hints.doorkeeper == news.table->hints.doorkeeper &&
        news.table->members.size() > table_->members.size()) {
      world().reach(Case::admitted);
    }
    world().note(name(), [&] { return "sees " + describe_table(news.table.get()); });
    table_ = news.table;
  }

  void perform(const core::Notice& /*notice*/) {}

  void perform(const shards::DeputyNews& news) {
    world().note(name(), [&] { return "logs: " + news.message; });
  }

  void perform(const core::Finish& /*finish*/) {
    require(session_deadline_ == core::long_ago, "a member finishes in the middle of a session");
    exit();
  }

  ShardGroup& group_;
  std::vector<Work> work_;
  std::function<bool(Shard)> fails_;
  std::map<shards::LeaseHandle, Opened> opened_;
  std::shared_ptr<const shards::ShardTable> table_;
  core::Instant session_deadline_ = core::long_ago;
};

}  // namespace simulator
