#pragma once

#include <leasehold/core/election.hpp>

#include "http/connection_plan.hpp"
#include "loaded_server.hpp"
#include "process.hpp"
#include "server.hpp"

#include <map>
#include <optional>
#include <variant>

namespace simulator {

/// An election over the transport's own plan for connections, as the library runs it on Kubernetes.
class ConnectedReplica final : public Process {
 public:
  ConnectedReplica(World& world, Machine& machine, LoadedServer& api, Server& lease)
      : Process{world, machine},
        api_{api},
        lease_{lease},
        election_{{.identity = machine.identity, .seed = world.bits(), .spreads_load = true}} {
    plan_.keep(true);
    lease.on_change([this](const core::Snapshot& snapshot) { push(snapshot); });
  }

  void start() override { carry_out(election_.tick(clocks())); }
  void stop() override { carry_out(election_.stop(clocks())); }
  [[nodiscard]] bool leads() const override { return clocks().elapsed < deadline_; }

  /// The server resets every connection.
  void lose_connections() {
    for (const auto& [connection, era] : std::exchange(eras_, {})) {
      run_plan([&, id = connection](Plan::Step& step) { plan_.closed(step, id); });
    }
    for (const auto& [id, call] : std::map{calls_}) {
      if (call.connection != 0) {
        fail(id, call.live ? leasehold::Errc::watch_ended : leasehold::Errc::unreachable);
      }
    }
  }

  std::size_t terms = 0;

 private:
  using Plan = leasehold::detail::http::ConnectionPlan;
  using Method = leasehold::detail::http::Method;

  /// A watch is a list, and then a stream.
  enum class Verb : std::uint8_t { read, write, list, stream };

  struct Call {
    Verb verb = Verb::read;
    core::Delivery delivery{};
    core::Record record{};
    Plan::Id turn = 0;
    Plan::Id connection = 0;
    bool live = false;
  };

  // The election

  // NOLINTNEXTLINE(misc-no-recursion): once for each term.
  void carry_out(const core::Actions& actions) {
    bool term_ended = false;
    for (const core::Action& action : actions) {
      if (const auto* read = std::get_if<core::Read>(&action)) {
        begin(read->id, {Verb::read, read->delivery});
      } else if (const auto* write = std::get_if<core::Write>(&action)) {
        begin(write->id, {Verb::write, write->delivery, write->record});
      } else if (const auto* watch = std::get_if<core::Watch>(&action)) {
        begin(watch->id, {Verb::list, watch->delivery});
      } else if (const auto* cancel = std::get_if<core::Cancel>(&action)) {
        drop(cancel->id);
      } else if (const auto* started = std::get_if<core::StartTerm>(&action)) {
        ++terms;
        deadline_ = started->deadline;
        world().note(name(), [] { return "leads"; });
      } else if (const auto* extended = std::get_if<core::ExtendTerm>(&action)) {
        deadline_ = extended->deadline;
      } else if (std::holds_alternative<core::EndTerm>(action)) {
        term_ended = true;
        deadline_ = core::long_ago;
        world().note(name(), [] { return "stops leading"; });
      }
    }
    if (term_ended) {
      carry_out(election_.on_term_closed(clocks()));
    }
    wake(election_alarm_, election_.wake_at(), [this] { start(); });
  }

  void wake(core::Instant& alarm, core::Instant due, std::function<void()> then) {
    if (std::exchange(alarm, due) != due && due != core::never) {
      at(true_time(due), [&alarm, due, then = std::move(then)] {
        if (alarm == due) {
          then();
        }
      });
    }
  }

  // Its requests

  void begin(core::RequestId id, Call call) {
    auto request = request_for(call.verb == Verb::write ? Method::put : Method::get, {}, call.delivery);
    request.sender = call.verb == Verb::read || call.verb == Verb::write ? 1 : 0;
    request.stream_lifetime = call.verb == Verb::stream ? 1h : 0h;
    at(after(call.delivery.timeout), [this, id, verb = call.verb] {
      if (const auto found = calls_.find(id);
          found != calls_.end() && found->second.verb == verb && !found->second.live) {
        fail(id, leasehold::Errc::timed_out);
      }
    });
    Call& stored = calls_[id] = std::move(call);
    run_plan([&](Plan::Step& step) { stored.turn = plan_.want(step, request); });
  }

  void drop(core::RequestId id) {
    if (const auto call = calls_.extract(id)) {
      const auto& [verb, delivery, record, turn, connection, live] = call.mapped();
      plan_.forget(turn);
      verb == Verb::stream ? plan_.written_off(connection) : plan_.abandoned(connection);
      run_plan();
    }
  }

  void fail(core::RequestId id, leasehold::Errc code) {
    if (calls_.contains(id)) {
      const bool sent = calls_.at(id).connection != 0;
      drop(id);
      carry_out(election_.on_reply(clocks(), id, core::Failure{.code = code, .maybe_applied = sent}));
    }
  }

  void serve(core::RequestId id, const Call& call, std::uint64_t era) {
    core::Reply reply = call.verb == Verb::write ? lease_.compare_and_swap(*this, call.record) : lease_.list();
    if (const auto found = calls_.find(id); call.verb == Verb::stream && found != calls_.end()) {
      stream_ = {id, era};
    }
    // The watch's event may come just before the reply, or just after it.
    at(api_.arrival() + world().between(-100us, 100us), [=, this] {
      if (api_.carries(era)) {
        hear(id, call, reply);
      }
    });
  }

  void hear(core::RequestId id, const Call& call, const core::Reply& reply) {
    const bool wanted = calls_.contains(id);
    if (call.verb != Verb::stream) {
      plan_.answered(clocks().elapsed, call.connection);
      calls_.erase(id);
    } else if (wanted) {
      plan_.written_off(call.connection);
      calls_.at(id).live = true;
    }
    if (wanted && call.verb == Verb::list) {
      begin(id, {Verb::stream, {.timeout = call.delivery.timeout}});
    }
    if (wanted) {
      carry_out(election_.on_reply(clocks(), id, reply));
    }
    run_plan();
  }

  void push(const core::Snapshot& snapshot) {
    at(api_.arrival(), [this, snapshot, stream = stream_] {
      if (calls_.contains(stream.first) && api_.carries(stream.second)) {
        carry_out(election_.on_reply(clocks(), stream.first, snapshot));
      }
    });
  }

  // Its connections

  void run_plan(const std::function<void(Plan::Step&)>& input = {}) {
    Plan::Step step{clocks()};
    if (input) {
      input(step);
    }
    plan_.proceed(step);
    wake(plan_alarm_, step.alarm(), [this] { run_plan(); });
    for (const Plan::Output& output : step.take_actions()) {
      std::visit([this](const auto& each) { perform(each); }, output);
    }
  }

  auto call_with(Plan::Id turn) {
    return std::ranges::find(calls_, turn, [](const auto& each) { return each.second.turn; });
  }

  void perform(const Plan::Grant& grant) {
    auto& [id, call] = *call_with(grant.request);
    call.connection = grant.connection;
    if (const auto era = eras_.at(grant.connection); api_.carries(era)) {
      api_.serve(api_.request_cost, [this, id = id, call = call, era] { serve(id, call, era); });
    }
  }

  void perform(const Plan::Refuse& refuse) {
    at(world().now(), [this, id = call_with(refuse.request)->first, repeated = refuse.repeated] {
      fail(id, repeated ? leasehold::Errc::timed_out : leasehold::Errc::unreachable);
    });
  }

  void perform(const Plan::Close& close) { eras_.erase(close.connection); }

  void perform(const Plan::Dial& dial) {
    const Plan::Id id = dial.connection;
    const auto era = eras_[id] = api_.era();
    const auto reach = api_.reach();
    world().note(name(), [] { return "dials"; });
    at(world().now() + 2 * LoadedServer::latency, [this, id, reach] {
      if (reach == LoadedServer::Reach::refusing) {
        run_plan([&](Plan::Step& step) { plan_.dial_failed(step, id); });
      } else if (reach != LoadedServer::Reach::dropping) {
        run_plan([&](Plan::Step&) { plan_.accepted(id); });
      }
    });
    if (!api_.carries(era)) {
      return;
    }
    ++api_.handshakes;
    api_.serve(api_.handshake_cost, [this, id, era] {
      at(api_.arrival() + 2 * LoadedServer::latency, [this, id, era] {
        if (api_.carries(era) && plan_.has(id)) {
          run_plan([&](Plan::Step& step) { plan_.dialled(step.now(), id); });
        }
      });
    });
  }

  LoadedServer& api_;
  Server& lease_;
  core::Election election_;
  Plan plan_;
  std::map<core::RequestId, Call> calls_;
  /// Of each connection.
  std::map<Plan::Id, std::uint64_t> eras_;
  /// The watch that the server feeds, and the era of its connection.
  std::pair<core::RequestId, std::uint64_t> stream_{};
  core::Instant deadline_ = core::long_ago;
  core::Instant election_alarm_ = core::never;
  core::Instant plan_alarm_ = core::never;
};

}  // namespace simulator
