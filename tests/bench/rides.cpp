// What a ride-out gains, and that it costs nothing elsewhere.

#include "parts.hpp"
#include "racing.hpp"
#include "recipes/deputies/datagram.hpp"
#include "recipes/deputies/peer_address.hpp"
#include "shard_processes.hpp"

#include <atomic>
#include <set>

namespace bench {
namespace {

Words ride_flags(bool quick) {
  return Words{"--ride-out=10m"} +
         (quick ? Words{"--lease-duration=2s", "--renew-deadline=1500ms", "--retry-period=250ms"} : Words{});
}

Racer rider(const Tenant& tenant, const std::string& name, const Words& flags) {
  Racer racer = leasehold_racer(tenant.command("elect") + flags + Words{"--name=" + name});
  racer.spread = 2s;
  racer.settling = 3s;
  return racer;
}

/// A leader, and then its followers.
std::list<Process> start_field(const Racer& racer, std::size_t size) {
  std::list<Process> field;
  field.emplace_back(racer.command, racer.environment);
  await([&] { return racer.led(field.front()).has_value(); }, "nobody leads");
  while (field.size() < size) {
    field.emplace_back(racer.command, racer.environment);
  }
  std::this_thread::sleep_for(4s);
  return field;
}

std::size_t terms_ended_in(const Process& leader) { return moments_of(leader, "stopped_leading").size(); }

void lose_the_server(const Tenant& tenant) {
  const auto usual = start_field(rider(tenant, "usual", ride_flags(false)), 3);
  const auto quick = start_field(rider(tenant, "quick", ride_flags(true)), 3);
  auto theirs = start_field(scheduler_racer(tenant, "theirs", {}), 1);
  test::ShardProcesses group{256, ride_flags(true) + Words{"--name=group", "--kubeconfig", tenant.kubeconfig}};
  while (group.members().size() < 5) {
    group.join();
  }
  await([&] { return group.is_spread_over(5); }, "the group does not settle");
  std::this_thread::sleep_for(5s);

  const auto began = Clock::now();
  test::ControlPlane::shared().kill_api_server();
  std::this_thread::sleep_for(5min);
  test::ControlPlane::shared().start_api_server();
  std::this_thread::sleep_for(30s);
  std::size_t moved = 0;
  for (const auto& member : group.members()) {
    moved += static_cast<std::size_t>(
        std::ranges::count_if(moments_of(member.process, "stopped_shard"), [&](auto at) { return at > began; }));
  }
  const std::size_t ended = terms_ended_in(usual.front()) + terms_ended_in(quick.front());
  const auto lost = test::scheduler_logged(theirs.front(), "leaderelection lost").value();
  row({"the API server is stopped for 5 minutes",
       std::to_string(ended) + " of 2 terms ended, and " + std::to_string(moved) + " of 256 shards moved",
       "kube-scheduler: stopped leading after " + figure(milliseconds(lost - began) / 1000) + " s", "",
       "none: " + verdict(ended + moved == 0)});
}

void count_ride_writes(const Tenant& tenant, const std::string& name) {
  std::set<std::string> versions;
  for (const auto end = Clock::now() + 40s; Clock::now() < end; std::this_thread::sleep_for(100ms)) {
    versions.insert(test::ControlPlane::shared()
                        .must("GET", tenant.contest.leases() + "/" + name)["metadata"]["resourceVersion"]
                        .get<std::string>());
  }
  const double rate = static_cast<double>(versions.size() - 1) / 40;
  row({"writes a second, at 2 s / 1.5 s / 250 ms", figure(rate), "", "", "0.5: " + verdict(rate <= 0.5)});
}

void replace_deputies(const Racer& racer, std::list<Process>& field) {
  constexpr int rounds = 20;
  for (int round = 0; round < rounds; ++round) {
    const auto oldest = std::next(field.begin());
    oldest->stop(round % 2 == 0 ? SIGKILL : SIGTERM);
    field.erase(oldest);
    field.emplace_back(racer.command, racer.environment);
    std::this_thread::sleep_for(1700ms);
  }
  const auto ended = terms_ended_in(field.front());
  row({"deputies are killed or stopped in turn, 20 times", std::to_string(ended) + " terms ended", "", "",
       "none: " + verdict(ended == 0)});
}

/// The leader's port gets datagrams of the right form, as fast as one thread can send them.
void flood_leader(const Tenant& tenant) {
  namespace wire = leasehold::detail;
  const auto address = wire::BoundSocket{wire::checked_peer_address("127.0.0.1")}.address;
  const Racer racer = rider(tenant, "flooded", ride_flags(true));
  const Process leader{racer.command + Words{"--peer-address=" + wire::to_string(address)}};
  await([&] { return racer.led(leader).has_value(); }, "nobody leads");
  const Process deputy{racer.command};
  std::this_thread::sleep_for(3s);
  const auto lease = [&] { return test::ControlPlane::shared().must("GET", tenant.contest.leases() + "/flooded"); };
  const auto mark = wire::parse_json(lease()["metadata"]["annotations"]["leasehold/holder"].get<std::string>());
  const auto instance = [](const test::Json& of) { return std::stoull(test::text_of(of, "instance"), nullptr, 16); };
  const auto forged = seal_datagram(wire::Datagram{{.kind = leasehold::core::detail::PeerMessage::Kind::goodbye,
                                                    .holder = instance(mark),
                                                    .deputy = instance(mark["rideOut"]["deputies"].at(0))},
                                                   ~std::uint64_t{}},
                                    wire::PairKey{});
  std::atomic<std::size_t> sent = 0;
  std::set<leasehold::core::WallTime> renewals;
  {
    const std::jthread flood{[&](const std::stop_token& stop) {
      for (const wire::BoundSocket socket{wire::checked_peer_address("127.0.0.1")}; !stop.stop_requested(); ++sent) {
        socket.send(forged, address);
      }
    }};
    for (const auto end = Clock::now() + 30s; Clock::now() < end; std::this_thread::sleep_for(100ms)) {
      renewals.insert(wire::parse_time(test::text_of(lease()["spec"], "renewTime")).value());
    }
  }
  Clock::duration longest{};
  for (auto each = std::next(renewals.begin()); each != renewals.end(); ++each) {
    longest = std::max<Clock::duration>(longest, *each - *std::prev(each));
  }
  row({"a flood of " + std::to_string(sent / 30) + " forged datagrams a second",
       std::to_string(terms_ended_in(leader)) + " terms ended; renewals at most " + figure(milliseconds(longest)) +
           " ms apart",
       "", "", "2000 ms: " + verdict(terms_ended_in(leader) == 0 && longest < 2020ms)});
}

}  // namespace

void measure_rides() {
  const Tenant tenant;
  heading("With --ride-out 10m", {"measure", "leasehold", "beside", "ratio", "aim"});
  {
    Lanes ours;
    Lanes theirs;
    Lanes crashes;
    Lanes plain_crashes;
    for (const std::string lane : {"1", "2", "3"}) {
      ours.add(rider(tenant, "a" + lane, ride_flags(true)), SIGSTOP, 10);
      theirs.add(scheduler_racer(tenant, "b" + lane, {}), SIGSTOP, 3);
      crashes.add(rider(tenant, "c" + lane, ride_flags(false)), SIGKILL, 4);
      plain_crashes.add(rider(tenant, "d" + lane, {}), SIGKILL, 4);
    }
    auto lone = std::async(std::launch::async, restarts, rider(tenant, "e", ride_flags(false)), SIGKILL, 3);
    const Samples plain_lone = restarts(rider(tenant, "f", {}), SIGKILL, 3);
    const Samples lost = ours.samples();
    const Samples their_lost = theirs.samples();
    row({"the leader is frozen, at 2 s / 1.5 s / 250 ms", summary(lost), "kube-scheduler: " + summary(their_lost),
         figure(median(their_lost) / median(lost)) + " times less",
         "2100 ms: " + verdict(std::ranges::max(lost) <= 2100)});
    // Each is L after a moment that is random within R, so the worst case is the one to compare.
    const Samples crashed = crashes.samples();
    row({"a crash, at the default timings", summary(crashed), "no ride-out: " + summary(plain_crashes.samples()), "",
         "15000 ms: " + verdict(std::ranges::max(crashed) <= 15050)});
    compare("a lone replica crashes, and leads again", lone.get(), "no ride-out", plain_lone, 1.01);
  }
  // In turns, since a server slows down and speeds up.
  std::array<Samples, 2> stops;
  for (std::size_t turn = 0; turn < 6; ++turn) {
    Racer racer = rider(tenant, "g" + std::to_string(turn), turn % 2 == 0 ? ride_flags(false) : Words{});
    racer.spread = 200ms;
    racer.settling = 1s;
    std::ranges::copy(race(racer, 1, SIGTERM, 10), std::back_inserter(stops.at(turn % 2)));
  }
  compare("stop to next leader", stops[0], "no ride-out", stops[1], 1);
  {
    const Racer racer = rider(tenant, "h", ride_flags(true));
    auto field = start_field(racer, 3);
    count_ride_writes(tenant, "h");
    replace_deputies(racer, field);
  }
  flood_leader(tenant);
  lose_the_server(tenant);
}

}  // namespace bench
