// The Python package, beside the command and the kubernetes package.

#include "parts.hpp"
#include "racing.hpp"

#include <cstdlib>
#include <map>
#include <stdexcept>

namespace bench {
namespace {

Racer python_racer(const std::string& kubeconfig, const std::string& what, const std::string& lease) {
  const char* python = std::getenv("LEASEHOLD_BENCH_PYTHON");
  if (python == nullptr) {
    throw std::runtime_error{"LEASEHOLD_BENCH_PYTHON is not set. Run ./dev bench python."};
  }
  Racer racer = leasehold_racer({python, LEASEHOLD_SOURCE "/tests/bench/python_racer.py", what, lease},
                                {"KUBECONFIG=" + kubeconfig});
  racer.settling = 300ms;  // It says that it follows before it has connected.
  return racer;
}

struct Start {
  Samples time;
  Samples mebibytes;
};

Start measure_starts(const Racer& racer) {
  Start start;
  while (start.time.size() < 15) {
    Process process{racer.command, racer.environment};
    std::this_thread::sleep_for(1s);
    await([&] { return racer.led(process).has_value(); }, "Python does not start");
    start.time.push_back(milliseconds(*racer.led(process) - moments_of(process, "importing").front()));
    start.mebibytes.push_back(status_of(process, "VmRSS") / 1024);
    process.stop(SIGTERM);
  }
  return start;
}

}  // namespace

void measure_python() {
  const Tenant tenant;
  const auto ours = [&](const std::string& what, const std::string& lease) {
    return python_racer(tenant.kubeconfig, what, lease);
  };
  std::map<std::string, Samples> stops;
  // In turns, since a server slows down and speeds up.
  for (const std::string turn : {"1", "2", "3"}) {
    const Words flags{"--name=command-" + turn, "--lease-duration=6s", "--renew-deadline=4s"};
    const std::map<std::string, Racer> racers{{"command", leasehold_racer(tenant.command("elect") + flags)},
                                              {"blocking", ours("blocking", "blocking-" + turn)},
                                              {"asyncio", ours("under_asyncio", "asyncio-" + turn)}};
    for (const auto& [name, racer] : racers) {
      std::ranges::copy(race(racer, 1, SIGTERM, 15), std::back_inserter(stops[name]));
    }
  }
  Lanes lanes;
  for (const std::string lane : {"1", "2", "3"}) {
    Racer theirs = python_racer(tenant.contest.kubeconfig(), "theirs", "theirs-" + lane);
    theirs.spread = 2s;
    lanes.add(theirs, SIGTERM, 4);
  }
  const Samples their_stops = lanes.samples();

  heading("Python", {"measure", "leasehold", "beside", "ratio", "aim"});
  for (const std::string form : {"blocking", "asyncio"}) {
    compare("stop to next leader, " + form, stops[form], "C++", stops["command"], 1.5);
    compare("stop to next leader, " + form, stops[form], "kubernetes", their_stops, 300);
  }
  const Start our_start = measure_starts(ours("import_ours", "started"));
  const Start their_start = measure_starts(ours("import_theirs", ""));
  compare("import to leading", our_start.time, "import kubernetes", their_start.time, 1);
  const double ratio = median(our_start.mebibytes) / median(their_start.mebibytes);
  row({"resident memory", figure(median(our_start.mebibytes)) + " MiB", figure(median(their_start.mebibytes)) + " MiB",
       figure(ratio) + " times", "1 times: " + verdict(ratio < 1)});
  const Racer checker = ours("valid", "valid");
  const double check = test::events_in(test::must_run(checker.command, checker.environment)).at(0)["microseconds"];
  row({"term.valid", figure(check) + " µs", "", "", "1 µs: " + verdict(check < 1)});
}

}  // namespace bench
