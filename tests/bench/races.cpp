// How soon the next leader starts.

#include "bare.hpp"
#include "nomad_cluster.hpp"
#include "parts.hpp"
#include "racing.hpp"
#include "support/rfc3339.hpp"

#include <csignal>
#include <fstream>
#include <map>
#include <thread>

namespace bench {
namespace {

Clock::time_point expiry_of(const test::Json& spec) {
  return steady_time(leasehold::detail::parse_time(test::text_of(spec, "renewTime")).value()) +
         std::chrono::seconds{spec["leaseDurationSeconds"].get<int>()};
}

std::function<Clock::time_point()> expiry_in(const Tenant& tenant, const std::string& name) {
  return [path = tenant.contest.leases() + "/" + name] {
    return expiry_of(test::ControlPlane::shared().must("GET", path)["spec"]);
  };
}

Samples floor_race(const Tenant& tenant, int rounds) {
  auto leaving = tenant.bare();
  auto coming = tenant.bare();
  auto watcher = tenant.bare();
  auto version = leaving.put("floor", "", "a");
  watcher.watch("floor", version);
  Samples samples;
  while (std::ssize(samples) < rounds) {
    std::this_thread::sleep_for(300ms);
    const auto began = Clock::now();
    leaving.send_put("floor", version, "");
    version = coming.put("floor", watcher.await_release(), "a");
    samples.push_back(milliseconds(Clock::now() - began));
    leaving.await_version();
  }
  return samples;
}

Words brief_lease() { return {"--lease-duration=6s", "--renew-deadline=4s", "--retry-period=2s"}; }

}  // namespace

void race_with_witness() {
  const Tenant tenant;
  const Words directory{"--witness-dir", tenant.contest.files() / "witness"};
  const auto ours = [&](const std::string& name, const Words& flags) {
    return leasehold_racer(tenant.command("elect") + flags + Words{"--name=" + name});
  };
  const auto starts = restarts(ours("a", {}), SIGTERM, 30);
  const auto recoveries = restarts(ours("b", directory), SIGKILL, 30);

  const Process witness{tenant.command("witness") + directory};
  const auto stops = race(ours("c", {}), 1, SIGTERM, 30);
  const auto crashes = race(ours("d", directory), 1, SIGKILL, 30);

  const Process leader{ours("e", directory).command};
  std::this_thread::sleep_for(1s);
  const Process follower{ours("e", {}).command};
  std::this_thread::sleep_for(1s);
  const double cpu_before = cpu_milliseconds_of(witness);
  Lanes crashing;
  for (const std::string lane : {"1", "2", "3"}) {
    crashing.add(scheduler_racer(tenant, "f" + lane, {}), SIGKILL, 3);
  }
  const auto their_crashes = crashing.samples();

  heading("A crash, with a witness directory", {"measure", "leasehold", "beside", "ratio", "aim"});
  compare("SIGKILL to next leader", crashes, "kube-scheduler", their_crashes, 500);
  compare("SIGKILL to next leader", crashes, "a stop", stops, 2);
  compare("a restart leads again, with no witness", recoveries, "a start on a free Lease", starts, 2);
  const double ours_kb = status_of(witness, "VmRSS");
  const double theirs_kb = status_of(follower, "VmRSS");
  row({"the witness, idle", figure(ours_kb / 1024) + " MiB", "a follower: " + figure(theirs_kb / 1024) + " MiB",
       figure(ours_kb / theirs_kb) + " times", "1 times: " + verdict(ours_kb <= theirs_kb)});
  row({"its CPU while kube-scheduler raced", figure(cpu_milliseconds_of(witness) - cpu_before) + " ms", "", "", ""});
}

void race_releases() {
  const Tenant tenant;
  std::map<std::string, Samples> stops;
  std::map<std::string, Samples> crashes;
  const Words briefest{"--lease-duration=3s", "--renew-deadline=2s", "--retry-period=1s"};
  int leases = 0;
  // In turns, since a server slows down and speeds up.
  for (int turn = 0; turn < 4; ++turn) {
    for (const std::string& program : {last_release(), std::string{LEASEHOLD_COMMAND}}) {
      const auto racer = [&](const std::string& name, const Words& flags) {
        return leasehold_racer(tenant.command("elect", program) + flags + Words{"--name=" + name});
      };
      const auto name = "lease-" + std::to_string(++leases);
      std::ranges::copy(race(racer(name + "-stopped", {}), 1, SIGTERM, 15), std::back_inserter(stops[program]));
      std::ranges::copy(race(racer(name, briefest), 1, SIGKILL, 4, expiry_in(tenant, name)),
                        std::back_inserter(crashes[program]));
    }
  }
  heading_beside_last_release("Hand-over on Kubernetes, beside 0.2.0");
  row_beside_last_release("stop to next leader", median(stops[last_release()]), median(stops[LEASEHOLD_COMMAND]), "ms",
                          1);
  row_beside_last_release("crash: past expiry", median(crashes[last_release()]), median(crashes[LEASEHOLD_COMMAND]),
                          "ms", 1);
}

void race_on_files() {
  const test::Scratch files;
  const Words store{"--backend=file", "--directory", files / "store", "--output=json"};
  const Words directory{"--witness-dir", files / "witness"};
  const auto ours = leasehold_racer(Words{LEASEHOLD_COMMAND, "elect", "--name=a"} + store + directory);
  const Process witness{Words{LEASEHOLD_COMMAND, "witness"} + store + directory};
  heading("Hand-over on files", {"measure", "leasehold"});
  row({"stop to next leader", summary(race(ours, 1, SIGTERM, 30))});
  row({"SIGKILL to next leader, with a witness", summary(race(ours, 1, SIGKILL, 30))});
}

void race_on_kubernetes(const std::filesystem::path& chart) {
  const Tenant tenant;
  const auto ours = [&](const std::string& name, const Words& flags) {
    return leasehold_racer(tenant.command("elect") + flags + Words{"--name=" + name});
  };
  const auto floor = floor_race(tenant, 30);
  const auto stops = race(ours("a", {}), 1, SIGTERM, 30);
  const auto crowded_stops = race(ours("b", {}), 50, SIGTERM, 30);
  const auto crashes = race(ours("c", brief_lease()), 1, SIGKILL, 7, expiry_in(tenant, "c"));
  const auto crowded_crashes = race(ours("d", brief_lease()), 50, SIGKILL, 7, expiry_in(tenant, "d"));
  Lanes stopping;
  Lanes crashing;
  for (const std::string lane : {"1", "2", "3"}) {
    stopping.add(scheduler_racer(tenant, "e" + lane, {}), SIGTERM, 10);
    crashing.add(
        scheduler_racer(tenant, "f" + lane, {"--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=4s"}),
        SIGKILL, 4, expiry_in(tenant, "f" + lane));
  }
  const auto their_stops = stopping.samples();
  const auto their_crashes = crashing.samples();

  heading("Hand-over on Kubernetes", {"measure", "leasehold", "beside", "ratio", "aim"});
  compare("stop to next leader", stops, "kube-scheduler", their_stops, 100);
  compare("stop to next leader", stops, "the floor", floor, 2);
  compare("crash: past expiry", crashes, "kube-scheduler", their_crashes, 200);
  compare("stop, 50 followers", crowded_stops, "one follower", stops, 3);
  compare("crash, 50 followers", crowded_crashes, "one follower", crashes, 3);
  std::ofstream{chart} << chart_of({{"the floor: bare requests", floor},
                                    {"leasehold", stops},
                                    {"leasehold, 50 followers", crowded_stops},
                                    {"kube-scheduler (client-go)", their_stops}});
}

void race_on_nomad() {
  const test::NomadContest contest;
  const auto ours = leasehold_racer(
      Words{LEASEHOLD_COMMAND, "elect", "--backend=nomad", "--output=json", "--name=" + contest.name()} + brief_lease(),
      contest.environment());
  const auto stops = race(ours, 1, SIGTERM, 30);
  const auto crashes = race(ours, 1, SIGKILL, 7, [&] { return expiry_of(contest.spec()); });

  // It ends when its parent does, however that is. It is written before any lane starts a process, which could inherit
  // the open file and so keep it from being run.
  const auto script =
      contest.files().write_script("work", "date '+LED %s%6N'; while kill -0 $PPID; do sleep 0.2; done");
  const auto native = [&](const std::string& path) {
    const auto led = [](const Process& process) {
      const auto out = process.out();
      const auto at = out.find("LED ");
      return at == std::string::npos ? std::nullopt
                                     : std::optional{steady_time(leasehold::core::WallTime{
                                           std::chrono::microseconds{std::stoll(out.substr(at + 4))}})};
    };
    return Racer{{"nomad", "var", "lock", "-shell=false", "-ttl=10s", "-delay=10s", "leasehold/" + path, script},
                 contest.environment(),
                 [](const Process&) { return true; },
                 led,
                 5s};
  };
  Lanes stopping;
  Lanes crashing;
  for (const std::string lane : {"1", "2", "3", "4", "5"}) {
    stopping.add(native("stop" + lane), SIGTERM, 3);
    crashing.add(native("crash" + lane), SIGKILL, 1);
  }
  heading("Hand-over on Nomad", {"measure", "leasehold", "nomad var lock", "aim"});
  row({"stop to next leader", summary(stops), summary(stopping.samples()), "25 ms: " + verdict(median(stops) <= 25)});
  row({"crash: past expiry", summary(crashes), "from the kill, with a TTL of 10 s: " + summary(crashing.samples()),
       "50 ms: " + verdict(median(crashes) <= 50)});
}

}  // namespace bench
