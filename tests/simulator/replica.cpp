#include "replica.hpp"

#include <leasehold/core/election.hpp>

#include "recipes/deputies/election_deputies.hpp"
#include "witness.hpp"

#include <map>

namespace simulator {
namespace {

using leasehold::Errc;
using leasehold::StopReason;

class Replica final : public Process {
 public:
  Replica(Cluster& cluster, Machine& machine)
      : Process{cluster.world, machine},
        cluster_{cluster},
        settings_{.identity = machine.identity,
                  .timings = machine.timings,
                  .drain_timeout = machine.timings.lease_duration,
                  .priority = machine.priority,
                  .coordinated = machine.candidate_version.has_value(),
                  .without_coordination = machine.falls_back ? leasehold::WithoutCoordination::fall_back
                                                             : leasehold::WithoutCoordination::wait,
                  .seed = cluster.world.bits(),
                  .spreads_load = cluster.world.percent(50)},
        election_{settings_} {
    if (machine.ride_out > Time{}) {
      port_.emplace(
          cluster.peers, machine, [this]() -> Process& { return *this; },
          [this](const PeerMessage& message) {
            deputies_->receive(clocks().elapsed, message);
            carry_out(election_.tick(clocks()));
          });
      deputies_.emplace(election_, settings_, machine.ride_out, *port_);
    }
  }

  void start() override { carry_out(election_.tick(clocks())); }

  void stop() override {
    at(world().now(), [this] {
      note([] { return "is asked to stop"; });
      stop_asked_ = std::min(stop_asked_, clocks().elapsed);
      carry_out(election_.stop(clocks()));
    });
  }

  void step_down(const std::string& heir) override {
    at(world().now(), [this, heir] { carry_out(election_.step_down(clocks(), heir)); });
  }

  void withdraw_until(Time time) override {
    at(world().now(), [this, time] {
      note([] { return "withdraws"; });
      withdrawn_ = true;
      carry_out(election_.withdraw(clocks()));
      at(std::max(time, world().now()), [this] {
        note([] { return "rejoins"; });
        withdrawn_ = false;
        carry_out(election_.rejoin(clocks()));
      });
    });
  }

  void update_priority() override {
    at(world().now(), [this] { carry_out(election_.set_priority(clocks(), machine().priority)); });
  }

  [[nodiscard]] std::optional<std::uint64_t> instance() const override {
    return core::detail::machine_of(election_).instance();
  }
  [[nodiscard]] std::optional<core::Record> record() const override { return election_.record(); }
  [[nodiscard]] bool leads() const override { return in_term_ && clocks().elapsed < deadline_; }

 private:
  static constexpr std::size_t most_in_flight_per_object = 9;
  static constexpr std::int64_t request_burst = 40;
  static constexpr std::int64_t requests_per_period = 24;

  struct Open {
    bool is_write = false;
    std::shared_ptr<Network::Watch> watch{};
  };

  template <class Describe>
  void note(const Describe& describe) {
    world().note(name(), describe);
  }

  [[nodiscard]] std::size_t objects() const { return settings_.coordinated ? 2 : 1; }
  CandidateStore& candidate_store() { return cluster_.candidate_stores.at(settings_.identity); }

  void carry_out(const core::Actions& actions) {
    for (const auto& action : actions) {
      require(alive(), "an action follows Finish");
      std::visit([this](const auto& each) { perform(each); }, action);
    }
    if (!alive()) {
      return;
    }
    for (const auto& news : deputies_ ? deputies_->take_news() : std::vector<core::detail::DeputyNews>{}) {
      note([&] { return "logs: " + news.message; });
      reach_if(!news.identities.empty(), Case::deputy_named);
      reach_if(news.kind == core::detail::DeputyNews::Kind::riding, Case::led_on_promises);
    }
    const auto now = clocks().elapsed;
    require(open_.size() <= most_in_flight_per_object * objects(), "too many requests are in flight");
    require(!in_term_ || (now < deadline_ && election_.wake_at() <= deadline_), "a term is let run past its deadline");
    require(stop_asked_ == core::never || now < stop_asked_ +
                                                    (deputies_ ? cluster_.longest_lease : settings_.drain_timeout) +
                                                    settings_.timings.renew_deadline,
            "a stop takes too long");
    require(election_.wake_at() > now, "the election asks to be woken in the past");
    set_alarm();
    if (world().now() < cluster_.calm_at && world().below(1000) < cluster_.sudden_stops) {
      world().inject(Case::stopped, name());
      machine().has_witness&& world().percent(50) ? crash(cluster_, *this) : stop();
    }
  }

  /// An alarm that turns out early is left to ring, and set again then.
  void set_alarm() {
    if (election_.wake_at() >= alarm_) {
      return;
    }
    alarm_ = election_.wake_at();
    at(true_time(alarm_), [this, due = alarm_] {
      if (due != alarm_) {
        return;
      }
      alarm_ = core::never;
      if (election_.wake_at() <= clocks().elapsed) {
        carry_out(election_.tick(clocks()));
      } else {
        set_alarm();
      }
    });
  }

  /// A leaky bucket. Each change of the Lease earns a little more, since it may call for an answer.
  Network::Handler open(core::RequestId id, bool is_write) {
    const auto now = clocks().elapsed;
    const auto cost = settings_.timings.retry_period / requests_per_period / static_cast<std::int64_t>(objects());
    const auto changes = static_cast<std::int64_t>(cluster_.server.history().size());
    bucket_empty_at_ = std::max(now, bucket_empty_at_ - 2 * cost * (changes - std::exchange(changes_, changes))) + cost;
    require(bucket_empty_at_ - now <= request_burst * cost, "requests are sent too fast");
    open_[id].is_write = is_write;
    return [this, id](core::Reply reply) { hear(id, std::move(reply)); };
  }

  void hear(core::RequestId id, core::Reply reply) {
    const auto found = open_.find(id);
    note([&] {
      return "hears #" + std::to_string(id) + (found == open_.end() ? " (cancelled) " : " ") + describe(reply);
    });
    const auto* failure = std::get_if<core::Failure>(&reply);
    hearing_write_ = found != open_.end() && found->second.is_write;
    conflicted_ = conflicted_ || (failure != nullptr && failure->code == Errc::conflict);
    if (found != open_.end() && failure == nullptr) {
      cluster_.checker.saw(*this, std::get<core::Snapshot>(reply));
    }
    if (found != open_.end() && (failure != nullptr || !found->second.watch)) {
      close(id);
    }
    carry_out(election_.on_reply(clocks(), id, std::move(reply)));
  }

  Network::Handler open_for_candidate(core::RequestId id) {
    open(id, false);
    return [this, id](core::Reply reply) {
      note([&] { return "hears of its candidate " + describe(reply); });
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      if (const auto found = open_.find(id); found != open_.end() && (snapshot == nullptr || !found->second.watch)) {
        close(id);
      }
      core::CandidateReply answer = snapshot == nullptr ? core::CandidateReply{std::get<core::Failure>(reply)}
                                                        : core::CandidateSnapshot{.missing_at = snapshot->missing_at};
      if (snapshot != nullptr && snapshot->record) {
        const core::Record& record = *snapshot->record;
        answer = core::CandidateSnapshot{{{.uid = record.uid,
                                           .version = record.version,
                                           .ping_time = record.spec.acquire_time,
                                           .renew_time = record.spec.renew_time,
                                           .ranked_by_age = true}}};
      }
      carry_out(election_.on_candidate_reply(clocks(), id, std::move(answer)));
    };
  }

  void call_candidate(core::RequestId id, const core::Delivery& delivery, const std::function<core::Reply()>& serve) {
    const auto refuse = [] { return core::Failure{Errc::coordination_unavailable, "no API", 30s}; };
    candidate_store().network.call(*this, delivery, machine().falls_back ? refuse : serve, open_for_candidate(id));
  }

  void perform(const core::ReadCandidate& read) {
    call_candidate(read.id, read.delivery, [this] { return candidate_store().server.get(); });
  }

  void perform(const core::WriteCandidate& write) {
    const core::CandidateRecord& candidate = write.record;
    require(stop_asked_ == core::never, "a candidate stands after a stop");
    reach_if(candidate.ping_time.has_value(), Case::ping_answered);
    const core::Record record{
        candidate.uid, candidate.version, {.acquire_time = candidate.ping_time, .renew_time = candidate.renew_time}};
    call_candidate(write.id, write.delivery,
                   [this, record] { return candidate_store().server.compare_and_swap(*this, record); });
  }

  void perform(const core::WatchCandidate& watch) {
    if (machine().falls_back) {
      call_candidate(watch.id, watch.delivery, nullptr);
      return;
    }
    auto handler = open_for_candidate(watch.id);
    open_[watch.id].watch = candidate_store().network.watch(*this, watch.delivery, std::move(handler));
  }

  void perform(const core::DeleteCandidate& erase) {
    call_candidate(erase.id, erase.delivery, [this] {
      world().reach(Case::candidate_withdrawn);
      candidate_store().server.overwrite(std::nullopt, name());
      return candidate_store().server.get();
    });
  }

  void close(core::RequestId id) {
    if (const auto request = open_.extract(id); request && request.mapped().watch) {
      request.mapped().watch->open = false;
    }
  }

  void perform(const core::Read& read) {
    note([&] { return "reads #" + std::to_string(read.id); });
    if (read.delivery.fresh_connection) {
      world().reach(Case::fresh_read);
    }
    cluster_.network.call(*this, read.delivery, [this] { return cluster_.server.get(); }, open(read.id, false));
  }

  void perform(const core::Write& write) {
    note([&] { return "writes #" + std::to_string(write.id) + " " + describe(std::optional{write.record}); });
    const bool releases = write.record.spec.holder.empty();
    require(in_term_ ? !releases : !working_, "the Lease is released or claimed while work of a term is running");
    require(!closing_ || !releases, "the Lease is released before the term has closed");
    reach_if(closing_, Case::renewed_while_closing);
    if (write.delivery.fresh_connection) {
      world().reach(Case::write_resent);
    }
    if (write.record.spec.renew_time > clocks().wall + 1s) {
      world().reach(Case::stamp_ahead_of_wall);
    }
    const auto serve = [this, record = write.record, path = path_of(write.record)] {
      if (cluster_.server.would_accept(record)) {
        cluster_.checker.check_write(*this, record);
        count_accepted(record, path);
      } else if (record.version == 0) {
        world().reach(Case::create_race_lost);
      }
      return cluster_.server.compare_and_swap(*this, record);
    };
    cluster_.network.call(*this, write.delivery, serve, open(write.id, true));
  }

  void perform(const core::Watch& watch) {
    note([&] { return "watches #" + std::to_string(watch.id); });
    auto handler = open(watch.id, false);
    open_[watch.id].watch = cluster_.network.watch(*this, watch.delivery, std::move(handler));
  }

  void perform(const core::Cancel& cancel) {
    note([&] { return "cancels #" + std::to_string(cancel.id); });
    const auto found = open_.find(cancel.id);
    require(found != open_.end(), "a request that is not open is cancelled");
    world().reach(found->second.watch ? Case::watch_replaced : Case::request_dropped);
    close(cancel.id);
  }

  void perform(const core::StartTerm& start) {
    note([&] { return "STARTS LEADING, token " + std::to_string(start.token); });
    require(!in_term_ && !working_, "a term starts before the last one has closed");
    require(stop_asked_ == core::never, "a term starts after a stop");
    require(!withdrawn_, "a term starts after a withdrawal");
    require(leader_ == settings_.identity, "a term starts without NewLeader");
    world().reach(Case::term_started);
    in_term_ = true;
    working_ = true;
    conflicted_ = false;
    ended_by_.reset();
    deadline_ = start.deadline;
    cluster_.checker.check_token(start.token);
    cluster_.checker.check_alone(*this);
  }

  void perform(const core::ExtendTerm& extend) {
    require(leads(), "an ended term is revived");
    require(extend.deadline >= deadline_ && extend.deadline <= clocks().elapsed + settings_.timings.renew_deadline,
            "a deadline is taken back, or is too far ahead");
    deadline_ = extend.deadline;
    cluster_.checker.check_alone(*this);
    reach_if(!hearing_write_, Case::acknowledged_by_watch);
    reach_if(std::exchange(conflicted_, false), Case::renewed_after_conflict);
    reach_if(stop_asked_ != core::never, Case::renewed_while_draining);
  }

  void perform(const core::Drain& /*drain*/) {
    require(in_term_, "there is no term to drain");
    wind_down();
  }

  void perform(const core::EndTerm& end) {
    note([&] { return "STOPS LEADING: " + std::string{to_string(end.reason)}; });
    require(in_term_, "a term ends that has not started");
    const bool voluntary = end.reason == StopReason::released || end.reason == StopReason::yielded;
    require(!voluntary || !working_, "a term is released before it has drained");
    require(world().now() < cluster_.stable_from || end.reason == StopReason::released,
            voluntary ? "leadership does not settle" : "a term is lost to a fault shorter than its deadline allows");
    reach_if(end.reason == StopReason::yielded, Case::yielded);
    in_term_ = false;
    ended_by_ = end.reason;
    reach_if(end.reason == StopReason::deadline_passed, Case::deadline_passed);
    reach_if(end.reason == StopReason::drain_timed_out, Case::drain_timed_out);
    reach_if(was_taken_away(), Case::term_taken_away);
    if (working_) {
      wind_down();
    } else {
      closing_ = true;
      at(world().now() + time_to_wind_down(), [this] {
        closing_ = false;
        carry_out(election_.on_term_closed(clocks()));
      });
    }
  }

  void perform(const core::NewLeader& leader) {
    require(leader.identity != leader_, "the same leader is announced twice");
    leader_ = leader.identity;
  }

  void perform(const core::Notice& notice) {
    using Kind = core::Notice::Kind;
    note([&] { return "logs: " + notice.message; });
    reach_if(notice.kind == Kind::twin, Case::twin_noticed);
    reach_if(notice.kind == Kind::polling, Case::polling);
    reach_if(notice.kind == Kind::tampered, Case::tampering_waited_out);
    reach_if(notice.kind == Kind::recovered, Case::trouble_cleared);
    reach_if(notice.kind == Kind::uncoordinated, Case::fell_back);
    reach_if(notice.kind == Kind::not_released, Case::release_given_up);
  }

  void perform(const core::Finish& finish) {
    note([] { return "exits"; });
    require(!in_term_ && stop_asked_ != core::never && !finish.error, "the run ends unasked, or within a term");
    exit();
  }

  Time time_to_wind_down() {
    if (world().now() >= cluster_.calm_at || !world().percent(cluster_.slow_drains)) {
      return {};
    }
    world().inject(Case::slow_drain, name());
    return world().between({}, std::min(settings_.drain_timeout * 3 / 2, cluster_.calm_at - world().now()));
  }

  void wind_down() {
    if (std::exchange(winding_down_, true)) {
      return;
    }
    at(world().now() + time_to_wind_down(), [this] {
      note([] { return "has no work left"; });
      working_ = false;
      winding_down_ = false;
      const bool was_in_term = in_term_;
      carry_out(was_in_term ? election_.on_drained(clocks()) : election_.on_term_closed(clocks()));
    });
  }

  // Only for the coverage

  void reach_if(bool reached, Case which) {
    if (reached) {
      world().reach(which);
    }
  }

  [[nodiscard]] bool was_taken_away() const {
    return ended_by_ == StopReason::lease_changed || ended_by_ == StopReason::lease_deleted;
  }

  /// Which rule a write follows, as far as that shows when it is sent.
  [[nodiscard]] std::optional<Case> path_of(const core::Record& record) const {
    if (in_term_ || closing_) {
      return std::nullopt;
    }
    if (!record.spec.holder.empty()) {
      return was_taken_away() && clocks().elapsed < deadline_ ? Case::retaken_by_leader : Case::taken_at_expiry;
    }
    if (stop_asked_ != core::never) {
      return ended_by_ ? Case::released : Case::claim_released_on_stop;
    }
    if (ended_by_ == StopReason::yielded) {
      return Case::released;
    }
    return settings_.coordinated ? Case::expired_name_released : Case::late_claim_released;
  }

  void count_accepted(const core::Record& record, std::optional<Case> path) {
    const auto& last = cluster_.server.last_write();
    const auto current = cluster_.server.record().value_or(core::Record{});
    if (current.spec == record.spec) {
      world().reach(record.successor ? Case::successor_named : Case::successor_withdrawn);
    } else if (settings_.coordinated && current.spec.holder == settings_.identity && !current.spec.acquire_time &&
               !record.spec.holder.empty()) {
      world().reach(record.spec.acquire_time ? Case::grant_claimed : Case::grant_kept);
    } else if (path != Case::taken_at_expiry) {
      reach_if(path.has_value(), path.value_or(Case{}));
    } else if (current.successor) {
      world().reach(current.successor->identity == settings_.identity ? Case::successor_led
                                                                      : Case::successor_passed_over);
    } else if (last.writer != nullptr && current.spec == last.record.spec) {
      const Case held = last.writer == this ? Case::own_record_retaken : Case::taken_at_expiry;
      world().reach(current.spec.holder.empty() ? Case::taken_after_release : held);
    }
  }

  Cluster& cluster_;
  core::Settings settings_;
  core::Election election_;
  std::optional<PeerNetwork::Port> port_;
  std::optional<core::detail::ElectionDeputies> deputies_;
  std::map<core::RequestId, Open> open_;
  core::Instant alarm_ = core::never;
  core::Instant deadline_ = core::long_ago;
  core::Instant stop_asked_ = core::never;
  core::Instant bucket_empty_at_{};
  std::int64_t changes_ = 0;
  std::string leader_;
  std::optional<StopReason> ended_by_;
  bool in_term_ = false;
  bool working_ = false;
  bool closing_ = false;
  bool withdrawn_ = false;
  bool winding_down_ = false;
  bool hearing_write_ = false;
  bool conflicted_ = false;
};

}  // namespace

std::unique_ptr<Process> make_replica(Cluster& cluster, Machine& machine) {
  return std::make_unique<Replica>(cluster, machine);
}

}  // namespace simulator
