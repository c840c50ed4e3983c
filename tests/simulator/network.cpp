#include "network.hpp"

#include <array>

namespace simulator {

using leasehold::Errc;

Network::Network(World& world, Server& server, Weather weather) : world_{world}, server_{server}, weather_{weather} {
  server.on_change([this](const core::Snapshot& snapshot) {
    std::erase_if(watches_, [](const auto& watch) { return !watch->open || !watch->process->alive(); });
    for (const auto& watch : watches_) {
      push(watch, snapshot);
    }
  });
}

void Network::call(Process& from, const core::Delivery& delivery, std::function<core::Reply()> serve, Handler handler) {
  carry(from, delivery, fate_of(from, delivery), std::move(serve), std::move(handler));
}

std::shared_ptr<Network::Watch> Network::watch(Process& from, const core::Delivery& delivery, Handler handler) {
  auto watch = std::make_shared<Watch>(Watch{&from, std::move(handler)});
  Fate fate = fate_of(from, delivery);
  const bool forbidden = world_.now() < from.machine().link.watch_forbidden_until;
  if (forbidden && !fate.failure && world_.percent(50)) {
    fate.failure = core::Failure{Errc::forbidden};  // Even to list.
  }
  const bool starts = !fate.failure && fate.answered && *fate.answered < from.after(delivery.timeout);
  watch->busy_until = fate.answered.value_or(Time{}) + 1ns;
  const auto serve = [this, watch, starts, forbidden] {
    if (starts && forbidden) {
      push(watch, core::Failure{Errc::forbidden});
    } else if (starts) {
      watches_.push_back(watch);
    }
    return server_.list();
  };
  carry(from, delivery, fate, serve, [watch](core::Reply reply) { watch->handler(std::move(reply)); });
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

Network::Fate Network::fate_of(Process& from, const core::Delivery& delivery) {
  Fate fate;
  const Time served = world_.now() + latency();
  fate.served = served;
  fate.answered = served + latency();
  if (world_.now() < weather_.calm_at) {
    apply_weather(from, fate);
  }
  apply_link(from.machine().link, delivery, fate);
  return fate;
}

void Network::apply_weather(const Process& from, Fate& fate) {
  Time served = fate.served.value_or(Time{});
  Time answered = fate.answered.value_or(Time{});
  if (world_.percent(weather_.delay)) {
    world_.inject(Case::message_delayed, from.name());
    const Time longest = weather_.longest_delay / (std::int64_t{1} << world_.below(6));
    const Time delay = world_.between({}, std::min(longest, weather_.calm_at - world_.now()));
    served += world_.percent(50) ? delay : Time{};
    answered += delay;
  }
  fate = {served, answered, {}};
  if (world_.percent(weather_.loss)) {
    const bool arrives = world_.percent(50);
    world_.inject(arrives ? Case::reply_lost : Case::request_lost, from.name());
    fate = {arrives ? fate.served : std::nullopt, std::nullopt, {}};
  } else if (world_.percent(weather_.errors)) {
    constexpr std::array codes{Errc::unauthorized, Errc::forbidden, Errc::throttled, Errc::server_error};
    core::Failure failure{codes.at(world_.below(codes.size()))};
    failure.maybe_applied = failure.code == Errc::server_error;
    if (failure.code == Errc::throttled) {
      failure.retry_after = world_.between({}, std::min(weather_.longest_retry_after, weather_.calm_at - world_.now()));
    }
    const bool applied = failure.maybe_applied && world_.percent(50);
    const Case refusal = failure.code == Errc::throttled ? Case::throttled : Case::error_reply;
    world_.inject(applied ? Case::error_after_apply : refusal, from.name());
    fate = {applied ? fate.served : std::nullopt, answered, failure};
  }
}

void Network::apply_link(Link& link, const core::Delivery& delivery, Fate& fate) {
  link.forgotten = link.forgotten && !delivery.fresh_connection;
  if (link.forgotten && link.bad_server) {
    fate = {std::nullopt, world_.now() + latency(), core::Failure{.code = *link.bad_server, .maybe_applied = false}};
  } else if (link.forgotten) {
    fate = {};
  }
  if (world_.now() >= link.trouble_until) {
    return;
  }
  const auto postpone = [](std::optional<Time>& time, Time by) { time = time ? std::optional{*time + by} : time; };
  switch (link.trouble) {
    case Link::Trouble::refusing:
      fate = {std::nullopt, world_.now() + latency(), core::Failure{.code = Errc::unreachable, .maybe_applied = false}};
      break;
    case Link::Trouble::dropping: fate = {}; break;
    case Link::Trouble::deaf: fate.answered.reset(); break;
    case Link::Trouble::slow: postpone(fate.answered, link.slowness); break;
    case Link::Trouble::holding: {
      const Time wait = std::max(Time{}, link.trouble_until - fate.served.value_or(world_.now()));
      postpone(fate.served, wait);
      postpone(fate.answered, wait);
      break;
    }
  }
}

void Network::carry(Process& from, const core::Delivery& delivery, const Fate& fate, std::function<core::Reply()> serve,
                    Handler handler) {
  const Time timeout = from.after(delivery.timeout);
  const bool in_time = fate.answered && *fate.answered < timeout;
  if (!in_time || fate.failure) {
    from.at(in_time ? fate.answered.value_or(timeout) : timeout,
            [handler, failure = in_time ? *fate.failure : core::Failure{Errc::timed_out}] { handler(failure); });
    handler = nullptr;
  }
  if (!fate.served) {
    return;
  }
  world_.at(*fate.served, [this, &from, timeout, answered = fate.answered.value_or(Time{}), serve = std::move(serve),
                           handler = std::move(handler)]() mutable {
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
