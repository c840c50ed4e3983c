// How soon the next leader starts.

#include "bare.hpp"
#include "nomad_cluster.hpp"
#include "parts.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <csignal>
#include <fstream>
#include <future>
#include <list>
#include <map>
#include <random>
#include <thread>

namespace bench {
namespace {

using test::Process;
using test::Words;
using test::operator+;

/// A program that competes for leadership.
struct Racer {
  Words command;
  Words environment;
  std::function<bool(const Process&)> follows;
  /// When it began to lead, by its own account.
  std::function<std::optional<Clock::time_point>(const Process&)> led;
  /// The longest random pause before a leader is ended, which must cover a period of polling.
  std::chrono::milliseconds spread;
};

Clock::time_point steady_time(leasehold::core::WallTime time) {
  return Clock::now() + (time - std::chrono::system_clock::now());
}

Racer leasehold_racer(const Words& command, const Words& environment = {}) {
  return {command, environment, [](const Process& process) { return !moments_of(process, "new_leader").empty(); },
          [](const Process& process) {
            const auto starts = moments_of(process, "started_leading");
            return starts.empty() ? std::nullopt : std::optional{starts.front()};
          },
          200ms};
}

Racer scheduler_racer(const Tenant& tenant, const std::string& name, const Words& flags) {
  const auto led = [](const Process& process) -> std::optional<Clock::time_point> {
    // "I1225 13:56:58.123456 ... successfully acquired lease"
    const auto log = leasehold::detail::lower_case(process.err());
    const auto at = log.find("successfully acquired");
    if (at == std::string::npos) {
      return std::nullopt;
    }
    const auto line = log.substr(log.rfind('\n', at) + 1);
    const auto year =
        leasehold::detail::format_time(std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()))
            .substr(0, 5);
    return steady_time(leasehold::detail::parse_time(year + line.substr(1, 2) + "-" + line.substr(3, 2) + "T" +
                                                     line.substr(6, 15) + "Z")
                           .value());
  };
  return {Words{"kube-scheduler", "--secure-port=0", "--kubeconfig=" + tenant.contest.kubeconfig(),
                "--leader-elect-resource-namespace=" + tenant.contest.name(), "--leader-elect-resource-name=" + name} +
              flags,
          {"TZ=UTC"},
          [](const Process& process) {
            return leasehold::detail::lower_case(process.err()).find("attempting to acquire") != std::string::npos;
          },
          led,
          3s};
}

/// Ends the leader `rounds` times. Each sample counts from the signal, or from `origin` if that is given.
Samples race(const Racer& racer, std::size_t followers, int signal, int rounds,
             const std::function<Clock::time_point()>& origin = {}) {
  std::mt19937 random{static_cast<unsigned>(std::hash<std::string>{}(test::Json(racer.command).dump()))};
  std::list<Process> field;
  const auto find_leader = [&] {
    return std::ranges::find_if(field, [&](const Process& each) { return racer.led(each).has_value(); });
  };
  field.emplace_back(racer.command, racer.environment);
  await([&] { return find_leader() != field.end(); }, "nobody leads");
  Samples samples;
  while (std::ssize(samples) < rounds) {
    while (field.size() <= followers) {
      field.emplace_back(racer.command, racer.environment);
    }
    await([&] { return std::ranges::all_of(field, racer.follows); }, "a follower does not start");
    const auto leader = find_leader();
    // A follower times a Lease from its own first look, until it has seen a renewal.
    std::this_thread::sleep_for(origin ? 2500ms : 0ms);
    std::this_thread::sleep_for(racer.spread * (random() % 1000) / 1000);
    auto began = Clock::now();
    leader->signal(signal);
    std::this_thread::sleep_for(300ms);
    began = origin ? origin() : began;
    std::this_thread::sleep_until(began + 300ms);
    leader->wait();
    field.erase(leader);
    await([&] { return find_leader() != field.end(); }, "nobody takes over");
    samples.push_back(milliseconds(*racer.led(*find_leader()) - began));
  }
  return samples;
}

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

/// What takes seconds can be measured side by side, each on a Lease of its own.
class Lanes {
 public:
  void add(const Racer& racer, int signal, int rounds, const std::function<Clock::time_point()>& origin = {}) {
    lanes_.push_back(std::async(std::launch::async, race, racer, 1U, signal, rounds, origin));
  }

  Samples samples() {
    Samples all;
    for (auto& lane : lanes_) {
      std::ranges::copy(lane.get(), std::back_inserter(all));
    }
    return all;
  }

 private:
  std::vector<std::future<Samples>> lanes_;
};

void compare(const std::string& measure, const Samples& ours, const std::string& other, const Samples& theirs,
             double aim) {
  const bool quicker = aim > 10;
  const double ratio = quicker ? median(theirs) / median(ours) : median(ours) / median(theirs);
  const auto times = [&](double value) { return figure(value) + (quicker ? " times less" : " times"); };
  row({measure, summary(ours), other + ": " + summary(theirs), times(ratio),
       times(aim) + ": " + verdict(quicker ? ratio >= aim : ratio <= aim)});
}

Words brief_lease() { return {"--lease-duration=6s", "--renew-deadline=4s", "--retry-period=2s"}; }

/// From the start of a process until it leads, when the last one was ended by `signal`.
Samples restarts(const Racer& racer, int signal, int rounds) {
  Samples samples;
  while (std::ssize(samples) <= rounds) {
    const auto began = Clock::now();
    Process replica{racer.command, racer.environment};
    std::this_thread::sleep_for(200ms);
    await([&] { return racer.led(replica).has_value(); }, "a restarted replica does not lead");
    samples.push_back(milliseconds(*racer.led(replica) - began));
    replica.stop(signal);
  }
  samples.erase(samples.begin());
  return samples;
}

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
