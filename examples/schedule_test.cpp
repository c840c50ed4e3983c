// Tests a month of an hourly task, with a crash each day, in virtual time. It exits 0 if each tick runs once.

#include <leasehold/background_elector.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <string>

using namespace std::chrono_literals;

int main() try {
  leasehold::testing::Sandbox sandbox;
  std::mutex mutex;
  std::multiset<leasehold::Tick> runs;
  std::map<std::string, leasehold::BackgroundElector> replicas;
  const auto start = [&](const std::string& name) {
    replicas.erase(name);
    auto& replica = replicas
                        .try_emplace(name, sandbox.lease("report", name), leasehold::Callbacks{},
                                     leasehold::Options{.identity = name})
                        .first->second;
    replica.run_every({.period = 1h}, [&](leasehold::Tick tick, const leasehold::Term&) {
      const std::scoped_lock lock{mutex};
      runs.insert(tick);
    });
  };
  start("a");
  start("b");

  for (int hour = 1; hour <= 30 * 24; ++hour) {
    if (hour % 24 == 0) {
      const std::string leader = sandbox.holder("report");
      sandbox.crash(leader);
      start(leader);
    }
    sandbox.skip(1h - 30s);
    sandbox.advance(30s);
  }
  return runs.size() == 720 && std::set(runs.begin(), runs.end()).size() == 720 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
