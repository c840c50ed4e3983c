#include "overload.hpp"

#include "connected_replica.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>

namespace simulator {
namespace {

class OverloadRun {
 public:
  explicit OverloadRun(World& world) : world_{world} {
    for (std::size_t election = 0, count = 1 + world.below(6); election < count; ++election) {
      Server& lease = leases_.emplace_back(world, "lease-" + std::to_string(election));
      for (const char letter : {'a', 'b', 'c'}) {
        const std::string name = letter + std::to_string(election);
        Machine& machine =
            machines_.emplace_back(Machine{.name = name, .identity = name, .boot_offset = world.between(0s, 1000s)});
        auto& replica = replicas_.emplace_back(world, machine, api_, lease);
        world.at(world.between(0s, period), [&replica] { replica.start(); });
      }
    }
    world.run_until(2 * timings.lease_duration + world.between(0s, period));
    require(leaders() == leases_.size(), "an election has no leader, on a server with no load");
    api_.handshakes = 0;
  }

  void play() {
    switch (world_.below(4)) {
      case 0: check_slow_replies(); break;
      case 1: check_outage(); break;
      default: check_recovery();
    }
  }

 private:
  using Reach = LoadedServer::Reach;

  static constexpr leasehold::Timings timings{};
  static constexpr Time period = timings.retry_period;
  static constexpr Time round_trip = 4 * LoadedServer::latency;

  [[nodiscard]] std::size_t leaders() const {
    return static_cast<std::size_t>(std::ranges::count_if(replicas_, &ConnectedReplica::leads));
  }

  [[nodiscard]] std::size_t terms() const {
    return std::transform_reduce(replicas_.begin(), replicas_.end(), std::size_t{0}, std::plus{},
                                 [](const ConnectedReplica& each) { return each.terms; });
  }

  [[nodiscard]] bool all_lead_for(Time time) {
    const std::size_t before = terms();
    const bool all_led = leaders() == leases_.size();
    world_.run_until(world_.now() + time);
    return all_led && leaders() == leases_.size() && terms() == before;
  }

  void cut(Reach reach, Time length) {
    world_.note("", [] { return "THE CONNECTIONS ARE CUT"; });
    api_.cut(reach, world_.now() + length);
    if (reach == Reach::refusing) {
      std::ranges::for_each(replicas_, &ConnectedReplica::lose_connections);
    }
  }

  void check_slow_replies() {
    api_.reply_delay = world_.between(period / 2, timings.renew_deadline / 2 - 2 * round_trip);
    world_.note("", [&] { return "REPLIES TAKE " + leasehold::format_duration(api_.reply_delay); });
    require(all_lead_for(1min), "a term is lost to replies that are no slower than promised");
    require(api_.handshakes <= 2 * replicas_.size(), "slow replies are answered with new connections");
    world_.reach(Case::slow_replies_survived);
  }

  void check_outage() {
    constexpr std::array reaches{Reach::refusing, Reach::dropping, Reach::swallowing};
    const Time longest = timings.renew_deadline - period * 5 / 4 - 3 * round_trip;
    cut(reaches.at(world_.below(reaches.size())), world_.percent(50) ? longest : world_.between(0s, longest));
    require(all_lead_for(1min), "a term is lost to an outage shorter than promised");
  }

  void check_recovery() {
    const auto elections = std::ssize(leases_);
    const auto load_percent = static_cast<std::int64_t>(5 + world_.below(45));
    api_.request_cost = period * load_percent / 100 / elections;
    api_.handshake_cost = api_.request_cost * static_cast<std::int64_t>(2 + world_.below(19));
    world_.note("", [&] {
      return "THE LOAD IS " + std::to_string(load_percent) + " %, AND A HANDSHAKE TAKES " +
             leasehold::format_duration(api_.handshake_cost);
    });
    require(all_lead_for(timings.lease_duration), "a term is lost under a steady load");

    const Time blip = world_.between(0s, timings.lease_duration);
    if (world_.percent(25)) {
      api_.stall_until(world_.now() + blip);
    } else {
      cut(world_.percent(70) ? Reach::refusing : Reach::dropping, blip);
    }
    // The least that the server must do: for each replica two handshakes, a list and a watch.
    const Time reconnection = 2 * (api_.handshake_cost + api_.request_cost) * std::ssize(replicas_);
    const Time due = world_.now() + blip + 2 * timings.lease_duration + 7 * reconnection;
    world_.run_until(due);
    require(all_lead_for(2 * timings.lease_duration), "a server with room to spare never recovers from a blip");
    require(api_.handshakes <= 10 * replicas_.size(), "a blip costs over ten connections for each replica");
    world_.reach(terms() > leases_.size() ? Case::overload_recovered : Case::blip_survived);
  }

  World& world_;
  LoadedServer api_{world_};
  std::deque<Server> leases_;
  std::deque<Machine> machines_;
  std::deque<ConnectedReplica> replicas_;
};

}  // namespace

void play_overload(World& world) { OverloadRun{world}.play(); }

}  // namespace simulator
