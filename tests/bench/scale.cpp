// Thousands of Leases, and of members.

#include "bare.hpp"
#include "parts.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <thread>

namespace bench {
namespace {

using test::operator+;

test::Words electing(const Tenant& tenant, std::size_t leases, const test::Words& timings,
                     const std::string& program = LEASEHOLD_COMMAND) {
  auto command = tenant.command("elect", program) + timings;
  for (std::size_t index = 0; index < leases; ++index) {
    command.push_back("--name=lease-" + std::to_string(index));
  }
  return command;
}

/// Returns when the last of them was printed.
Clock::time_point await_events(const test::Process& process, const std::string& event, std::size_t count) {
  await([&] { return test::occurrences(process.out(), event) >= count; }, "too few of " + event, 300s);
  return moments_of(process, event).back();
}

double connections_of(const test::Process& process) {
  double sockets = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/" + std::to_string(process.id()) + "/fd"}) {
    std::error_code gone;
    sockets += std::filesystem::read_symlink(entry, gone).string().starts_with("socket:") ? 1 : 0;
  }
  return sockets;
}

/// Writes each of `count` Leases `times` over, on as many connections as an elector would use.
double bare_milliseconds(const Tenant& tenant, std::size_t count, int times) {
  constexpr std::size_t lanes = 14;
  const auto began = Clock::now();
  {
    std::vector<std::jthread> threads(lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      threads[lane] = std::jthread{[&, lane] {
        auto bare = tenant.bare();
        for (std::size_t index = lane; index < count; index += lanes) {
          std::string version;
          for (int done = 0; done < times; ++done) {
            version = bare.put("bare-" + std::to_string(index), version, "member-" + std::to_string(index));
          }
        }
      }};
    }
  }
  return milliseconds(Clock::now() - began);
}

std::string mebibytes_of(const test::Process& process) { return figure(status_of(process, "VmHWM") / 1024) + " MiB"; }

/// What it takes from the start until all Leases are held.
struct Holding {
  double time;
  double cpu;
  double mebibytes;
};

Holding start_holding(const std::string& program, std::size_t leases) {
  const Tenant tenant;
  const auto began = Clock::now();
  const test::Process process{
      electing(tenant, leases, {"--lease-duration=8m", "--renew-deadline=6m", "--retry-period=1m"}, program)};
  const double time = milliseconds(await_events(process, "started_leading", leases) - began);
  return {time, cpu_milliseconds_of(process), status_of(process, "VmHWM") / 1024};
}

Holding median_by_cpu(std::vector<Holding> runs) {
  std::ranges::sort(runs, {}, &Holding::cpu);
  return runs.at(runs.size() / 2);
}

void compare_holding() {
  start_holding(last_release(), 500);  // A server that has just started is slower.
  std::map<std::pair<std::string, std::size_t>, std::vector<Holding>> runs;
  for (int turn = 0; turn < 3; ++turn) {
    for (const std::size_t leases : {2'500U, 10'000U}) {
      for (const std::string& program : {last_release(), std::string{LEASEHOLD_COMMAND}}) {
        runs[{program, leases}].push_back(start_holding(program, leases));
      }
    }
  }
  const auto old_few = median_by_cpu(runs[{last_release(), 2'500}]);
  const auto new_few = median_by_cpu(runs[{LEASEHOLD_COMMAND, 2'500}]);
  const auto old_many = median_by_cpu(runs[{last_release(), 10'000}]);
  const auto new_many = median_by_cpu(runs[{LEASEHOLD_COMMAND, 10'000}]);
  heading_beside_last_release("From the start to holding many Leases");
  const auto rows = [](const std::string& leases, const Holding& before, const Holding& after) {
    row_beside_last_release(leases + ": time", before.time, after.time, "ms");
    row_beside_last_release(leases + ": CPU", before.cpu, after.cpu, "ms");
    row_beside_last_release(leases + ": peak resident memory", before.mebibytes, after.mebibytes, "MiB");
  };
  rows("2,500", old_few, new_few);
  rows("10,000", old_many, new_many);
  const double growth = new_many.cpu / new_few.cpu;
  row({"CPU for 10,000 over that for 2,500", figure(old_many.cpu / old_few.cpu), figure(growth), "",
       "4.4: " + verdict(growth <= 4.4) + "; 60 MiB: " + verdict(new_many.mebibytes <= 60)});
}

void overload() {
  const Tenant tenant;
  const auto command = electing(tenant, 2000, {"--lease-duration=2s", "--renew-deadline=1s", "--retry-period=250ms"});
  const test::Process first{command};
  const test::Process second{command};
  std::this_thread::sleep_for(20s);
  std::map<std::string, std::map<std::int64_t, int>> changes;
  for (const test::Process* process : {&first, &second}) {
    for (const test::Json& event : test::events_in(process->out())) {
      changes[event["lease"]][event["monotonic_ns"]] +=
          static_cast<int>(event["event"] == "started_leading") - static_cast<int>(event["event"] == "stopped_leading");
    }
  }
  int overlaps = 0;
  for (const auto& [lease, timeline] : changes) {
    int leaders = 0;
    for (const auto& [moment, change] : timeline) {
      overlaps += static_cast<int>((leaders += change) > 1 && change > 0);
    }
  }
  const auto count = [&](const char* text) {
    return std::to_string(test::occurrences(first.err() + second.err(), text));
  };
  heading("Two processes that ask for 8,000 renewals a second, for 20 s",
          {"terms lost", "overlaps", "lines that say the server is not keeping up"});
  row({count("deadline_passed"), std::to_string(overlaps), count("not keeping up")});
}

}  // namespace

void hold_a_thousand(std::chrono::seconds time) {
  constexpr std::size_t leases = 1000;
  auto& plane = test::ControlPlane::shared();
  const Tenant tenant;
  const auto command = electing(tenant, leases, {"--lease-duration=40s", "--renew-deadline=30s", "--retry-period=5s"});
  const auto began = Clock::now();
  test::Process first{command};
  const auto all_held = await_events(first, "started_leading", leases);
  double threads = 0;
  double connections = 0;
  std::jthread sampler{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(100ms)) {
      threads = std::max(threads, status_of(first, "Threads"));
      connections = std::max(connections, connections_of(first));
    }
  }};
  std::this_thread::sleep_until(all_held + time / 4);
  const auto killed = Clock::now();
  plane.kill_api_server();
  plane.start_api_server();
  const double outage = milliseconds(Clock::now() - killed);
  std::this_thread::sleep_until(std::max(all_held + time, killed + 35s));
  const double busy = 100 * cpu_milliseconds_of(first) / milliseconds(Clock::now() - began);
  const test::Process second{command};
  await_events(second, "new_leader", leases);
  sampler = {};
  const auto lost = moments_of(first, "stopped_leading").size();
  const double resident = status_of(first, "VmHWM") / 1024;

  const auto stopped = Clock::now();
  first.signal(SIGTERM);
  const double hand_over = milliseconds(await_events(second, "started_leading", leases) - stopped);
  heading("1,000 Leases at 40/30/5 s, for " + std::to_string(time.count()) + " s", {"measure", "leasehold", "aim"});
  row({"start to holding all", figure(milliseconds(all_held - began)) + " ms", ""});
  row({"terms lost, with the API server killed and back in " + figure(outage / 1000) + " s", std::to_string(lost),
       "0: " + verdict(lost == 0)});
  row({"resident, at most", figure(resident) + " MiB", "20 MiB: " + verdict(resident <= 20)});
  row({"threads, at most", std::to_string(std::lround(threads)), "3: " + verdict(threads <= 3)});
  row({"connections, at most", std::to_string(std::lround(connections)), "32: " + verdict(connections <= 32)});
  row({"CPU", figure(busy) + " % of a core", ""});
  row({"handing all to a second process", figure(hand_over) + " ms",
       "2,000 bare writes, which nobody watches: " + figure(bare_milliseconds(Tenant{}, leases, 2)) + " ms"});
}

void measure_status() {
  heading("status, on a namespace of elections", {"Leases", "output", "time", "CPU", "peak resident memory"});
  const Tenant tenant;
  BareClient bare = tenant.bare();
  int made = 0;
  for (const int leases : {2'500, 10'000}) {
    for (; made < leases; ++made) {
      bare.put("lease-" + std::to_string(made), "", "holder");
    }
    for (const char* output : {"text", "json"}) {
      // The helper that starts processes tells nothing of one that has exited.
      const std::string script =
          "import os, subprocess, sys; child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); "
          "_, code, used = os.wait4(child.pid, 0); print(used.ru_utime + used.ru_stime, used.ru_maxrss); exit(code != "
          "0)";
      const auto began = Clock::now();
      const auto used = test::must_run({"python3", "-c", script, LEASEHOLD_COMMAND, "status", "--kubeconfig",
                                        tenant.kubeconfig, "--output", output});
      row({std::to_string(leases), output, figure(milliseconds(Clock::now() - began)) + " ms",
           figure(1000 * std::stod(used)) + " ms", figure(std::stod(used.substr(used.find(' '))) / 1024) + " MiB"});
    }
  }
}

void measure_growth() {
  compare_holding();
  heading("Members", {"", "time", "CPU", "resident, at most"});
  for (const std::size_t members : {1'250U, 5'000U}) {
    const Tenant tenant;
    bare_milliseconds(tenant, members, 1);
    const auto began = Clock::now();
    const test::Process process{tenant.command("members") + test::Words{"--selector=app=x"}};
    await([&] { return !process.out().empty(); }, "no members are listed");
    const auto listed = test::events_in(process.out()).at(0)["members"].size();
    row({"start to listing " + std::to_string(listed) + " members",
         figure(milliseconds(moments_of(process, "members").at(0) - began)) + " ms",
         figure(cpu_milliseconds_of(process)) + " ms", mebibytes_of(process)});
  }
  overload();
}

}  // namespace bench
