#include "network.hpp"

#include <array>

namespace simulator {

using leasehold::Errc;

Network::Network(World& world, Server& server, MessageFaults message_faults)
    : world_{world}, server_{server}, message_faults_{message_faults} {
  server.on_change([this](const core::Snapshot& snapshot) {
    std::erase_if(watches_, [](const auto& watch) { return !watch->open || !watch->process->alive(); });
    for (const auto& watch : watches_) {
      push(watch, snapshot);
    }
  });
}

void Network::call(Process& from, const core::Delivery& delivery, std::function<core::Reply()> serve, Handler handler) {
  carry(from, delivery, draw_outcome(from, delivery), std::move(serve), std::move(handler));
}

std::shared_ptr<Network::Watch> Network::watch(Process& from, const core::Delivery& delivery, Handler handler) {
  auto watch = std::make_shared<Watch>(Watch{&from, std::move(handler)});
  Outcome outcome = draw_outcome(from, delivery);
  const bool forbidden = world_.now() < from.machine().link.watch_forbidden_until;
  if (forbidden && !outcome.failure && world_.percent(50)) {
    outcome.failure = core::Failure{Errc::forbidden};  // Even to list.
  }
  const bool starts = !outcome.failure && outcome.answered && *outcome.answered < from.after(delivery.timeout);
  watch->busy_until = outcome.answered.value_or(Time{}) + 1ns;
  const auto serve = [this, watch, starts, forbidden] {
    if (starts && forbidden) {
      push(watch, core::Failure{Errc::forbidden});
    } else if (starts) {
      watches_.push_back(watch);
    }
    return server_.list();
  };
  carry(from, delivery, outcome, serve, [watch](core::Reply reply) { watch->handler(std::move(reply)); });
  return watch;
}

void Network::push(const std::shared_ptr<Watch>& watch, core::Reply reply) {
  const Link& link = watch->process->machine().link;
  Time arrival = world_.now() + latency();
  if (world_.now() < link.trouble_until) {
    watch->stalled = watch->stalled || link.trouble == Link::Trouble::dropping || link.trouble == Link::Trouble::deaf;
    arrival = link.trouble == Link::Trouble::slow
                  ? std::min(arrival + link.slowness, link.trouble_until + link.slowness)
                  : std::max(arrival, link.trouble_until);
  }
  if (!watch->stalled) {
    watch->stalled = std::holds_alternative<core::Failure>(reply);
    watch->busy_until = std::max(watch->busy_until, arrival);
    watch->process->at(watch->busy_until,
                       [watch, reply = std::move(reply)]() mutable { watch->handler(std::move(reply)); });
  }
}

void Network::end_watches(const Machine& machine) {
  for (const auto& watch : watches_) {
    if (&watch->process->machine() == &machine) {
      push(watch, core::Failure{Errc::watch_ended});
    }
  }
}

void Network::stall_watches(const Machine& machine) {
  for (const auto& watch : watches_) {
    watch->stalled = watch->stalled || &watch->process->machine() == &machine;
  }
}

Network::Outcome Network::draw_outcome(Process& from, const core::Delivery& delivery) {
  Outcome outcome;
  const Time served = world_.now() + latency();
  outcome.served = served;
  outcome.answered = served + latency();
  if (world_.now() < message_faults_.calm_at) {
    apply_message_faults(from, outcome);
  }
  apply_link(from.machine().link, delivery, outcome);
  return outcome;
}

void Network::apply_message_faults(const Process& from, Outcome& outcome) {
  Time served = outcome.served.value_or(Time{});
  Time answered = outcome.answered.value_or(Time{});
  if (world_.percent(message_faults_.delay)) {
    world_.inject(Case::message_delayed, from.name());
    const Time longest = message_faults_.longest_delay / (std::int64_t{1} << world_.below(6));
    const Time delay = world_.between({}, std::min(longest, message_faults_.calm_at - world_.now()));
    served += world_.percent(50) ? delay : Time{};
    answered += delay;
  }
  outcome = {served, answered, {}};
  if (world_.percent(message_faults_.loss)) {
    const bool arrives = world_.percent(50);
    world_.inject(arrives ? Case::reply_lost : Case::request_lost, from.name());
    outcome = {arrives ? outcome.served : std::nullopt, std::nullopt, {}};
  } else if (world_.percent(message_faults_.errors)) {
    constexpr std::array codes{Errc::unauthorized, Errc::forbidden, Errc::throttled, Errc::server_error};
    core::Failure failure{codes.at(world_.below(codes.size()))};
    failure.maybe_applied = failure.code == Errc::server_error;
    if (failure.code == Errc::throttled) {
      failure.retry_after =
          world_.between({}, std::min(message_faults_.longest_retry_after, message_faults_.calm_at - world_.now()));
    }
    const bool applied = failure.maybe_applied && world_.percent(50);
    const Case refusal = failure.code == Errc::throttled ? Case::throttled : Case::error_reply;
    world_.inject(applied ? Case::error_after_apply : refusal, from.name());
    outcome = {applied ? outcome.served : std::nullopt, answered, failure};
  }
}

void Network::apply_link(Link& link, const core::Delivery& delivery, Outcome& outcome) {
  link.forgotten = link.forgotten && !delivery.fresh_connection;
  if (link.forgotten && link.bad_server) {
    outcome = {std::nullopt, world_.now() + latency(), core::Failure{.code = *link.bad_server, .maybe_applied = false}};
  } else if (link.forgotten) {
    outcome = {};
  }
  if (world_.now() >= link.trouble_until) {
    return;
  }
  const auto postpone = [](std::optional<Time>& time, Time by) { time = time ? std::optional{*time + by} : time; };
  switch (link.trouble) {
    case Link::Trouble::refusing:
      outcome = {std::nullopt, world_.now() + latency(),
                 core::Failure{.code = Errc::unreachable, .maybe_applied = false}};
      break;
    case Link::Trouble::dropping: outcome = {}; break;
    case Link::Trouble::deaf: outcome.answered.reset(); break;
    case Link::Trouble::slow: postpone(outcome.answered, link.slowness); break;
    case Link::Trouble::holding: {
      const Time wait = std::max(Time{}, link.trouble_until - outcome.served.value_or(world_.now()));
      postpone(outcome.served, wait);
      postpone(outcome.answered, wait);
      break;
    }
  }
}

void Network::carry(Process& from, const core::Delivery& delivery, const Outcome& outcome,
                    std::function<core::Reply()> serve, Handler handler) {
  const Time timeout = from.after(delivery.timeout);
  const bool in_time = outcome.answered && *outcome.answered < timeout;
  if (!in_time || outcome.failure) {
    from.at(in_time ? outcome.answered.value_or(timeout) : timeout,
            [handler, failure = in_time ? *outcome.failure : core::Failure{Errc::timed_out}] { handler(failure); });
    handler = nullptr;
  }
  if (!outcome.served) {
    return;
  }
  world_.at(*outcome.served, [this, &from, timeout, answered = outcome.answered.value_or(Time{}),
                              serve = std::move(serve), handler = std::move(handler)]() mutable {
    const auto changes = server_.history().size();
    auto reply = serve();
    if (world_.now() > timeout && server_.history().size() > changes) {
      world_.inject(Case::applied_after_timeout, from.name());
    }
    if (handler) {
      from.at(answered,
              [handler = std::move(handler), reply = std::move(reply)]() mutable { handler(std::move(reply)); });
    }
  });
}

}  // namespace simulator
