// How soon a tick starts, and how long a slow worker waits for a slot.

#include <leasehold/background_elector.hpp>
#include <leasehold/kubernetes/lease.hpp>

#include "bare.hpp"
#include "parts.hpp"
#include "relay.hpp"

#include <list>
#include <mutex>
#include <sstream>
#include <thread>

namespace bench {
namespace {

using test::operator+;

Samples lateness_in_library(const Tenant& tenant) {
  std::mutex mutex;
  Samples samples;
  {
    leasehold::BackgroundElector elector{
        leasehold::lease(leasehold::load_config({.kubeconfig = tenant.kubeconfig}), "a")};
    elector.run_every({.period = 250ms}, [&](leasehold::Tick tick, const leasehold::Term&) {
      const std::scoped_lock lock{mutex};
      samples.push_back(milliseconds(std::chrono::system_clock::now() - tick));
    });
    std::this_thread::sleep_for(15s);
  }
  return samples;
}

Samples lateness_of_command(const Tenant& tenant) {
  const test::Process process{tenant.command("run") + test::Words{"--name=b", "--every=250ms", "--", "date", "+%N"}};
  std::this_thread::sleep_for(15s);
  std::istringstream lines{process.out()};
  Samples samples;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('{')) {
      samples.push_back(static_cast<double>(std::stol(line) % 250'000'000) / 1e6);
    }
  }
  return samples;
}

/// Four workers run jobs of a second back to back on two slots, beside a fifth whose replies are slower.
Samples waits_of_slow_worker(const Tenant& tenant) {
  const test::Words job{"--name=c", "--slots=2", "--", "sleep", "1"};
  std::list<test::Process> workers;
  while (workers.size() < 4) {
    workers.emplace_back(test::Words{"sh", "-c", "while \"$@\"; do :; done", "sh"} + tenant.command("run") + job);
  }
  test::Relay relay;
  relay.delay_replies(30ms);
  const auto kubeconfig = tenant.contest.kubeconfig({.port = relay.port(), .user = "token: " + tenant.token});
  Samples waits;
  while (waits.size() < 6) {
    const auto began = Clock::now();
    test::must_run(test::Words{LEASEHOLD_COMMAND, "run", "--kubeconfig", kubeconfig} + job);
    waits.push_back(milliseconds(Clock::now() - began - 1s));
  }
  return waits;
}

}  // namespace

void measure_schedules() {
  const Tenant tenant;
  heading("Schedules and turns", {"from", "until", "time"});
  row({"a tick", "the work starts, in the library", summary(lateness_in_library(tenant))});
  row({"a tick", "the command has started", summary(lateness_of_command(tenant))});
  row({"a slow worker starts", "it has one of two busy slots", summary(waits_of_slow_worker(tenant))});
}

}  // namespace bench
