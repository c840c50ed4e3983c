// What one elector costs, beside release 0.2.0. The two take turns or run together, so that both meet the same machine.

#include "bare.hpp"
#include "parts.hpp"

#include <array>
#include <csignal>
#include <ctime>
#include <map>
#include <thread>

namespace bench {
namespace {

using test::operator+;

void measure_start(const Tenant& tenant) {
  std::map<std::string, Samples> starts{{last_release(), {}}, {LEASEHOLD_COMMAND, {}}, {static_command(), {}}};
  for (int round = 0; round < 30; ++round) {
    for (auto& [program, samples] : starts) {
      const auto began = Clock::now();
      test::Process process{tenant.command("elect", program) + test::Words{"--name=start"}};
      await([&] { return !moments_of(process, "started_leading").empty(); }, "it does not lead");
      samples.push_back(milliseconds(moments_of(process, "started_leading").front() - began));
      process.stop(SIGTERM);
    }
  }
  const double before = median(starts[last_release()]);
  row_beside_last_release("start to leading, the static command", before, median(starts[static_command()]), "ms", 0.6);
  row_beside_last_release("start to leading, on shared libraries", before, median(starts[LEASEHOLD_COMMAND]), "ms");
}

constexpr auto renewal_period = 20ms;
constexpr int renewal_count = 400;

/// The CPU time of this thread for each call, in microseconds.
double cost_of_bare(const std::function<void()>& renew) {
  const auto spent = [] {
    timespec time{};
    static_cast<void>(::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
    return milliseconds(std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec});
  };
  const double before = spent();
  for (int done = 0; done < renewal_count; ++done) {
    std::this_thread::sleep_for(renewal_period);
    renew();
  }
  return 1000 * (spent() - before) / renewal_count;
}

double cost_of_renewal(const Tenant& tenant, const std::string& program) {
  const auto address = "127.0.0.1:" + std::to_string(test::free_port());
  test::Process process{tenant.command("elect", program) +
                        test::Words{"--name=renewal", "--retry-period=20ms", "--listen=" + address}};
  const auto renewals = [&] {
    const auto text = test::must_run({"curl", "--silent", "http://" + address + "/metrics"});
    return std::stod(text.substr(text.find(' ', text.find("_seconds_count"))));
  };
  std::this_thread::sleep_for(1s);
  const double renewals_before = renewals();
  const double before = cpu_milliseconds_of(process);
  std::this_thread::sleep_for(renewal_period * renewal_count);
  const double cost = 1000 * (cpu_milliseconds_of(process) - before) / (renewals() - renewals_before);
  process.stop(SIGTERM);
  return cost;
}

void measure_renewal(const Tenant& tenant) {
  auto bare = tenant.bare();
  auto version = bare.put("bare", "", "a");
  std::map<std::string, Samples> costs;
  for (int round = 0; round < 3; ++round) {
    costs["old"].push_back(cost_of_renewal(tenant, last_release()));
    costs["new"].push_back(cost_of_renewal(tenant, LEASEHOLD_COMMAND));
    costs["put"].push_back(cost_of_bare([&] { version = bare.put("bare", version, "a"); }));
    auto watcher = tenant.bare();
    watcher.watch("bare", version);
    watcher.skip_event();
    costs["put and event"].push_back(cost_of_bare([&] {
      bare.send_put("bare", version, "a");
      watcher.skip_event();
      version = bare.await_version();
    }));
  }
  const auto times_bare = [&](const char* what) { return median(costs[what]) / median(costs["put"]); };
  row_beside_last_release("CPU per renewal, with its watch event", median(costs["old"]), median(costs["new"]), "µs");
  row({"the same, in bare PUTs of " + figure(median(costs["put"])) + " µs", figure(times_bare("old")),
       figure(times_bare("new")), "", "1.5: " + verdict(times_bare("new") <= 1.5)});
  row({"a bare PUT and its watch event, in bare PUTs", "", figure(times_bare("put and event")), "", ""});
}

/// The README's program, built as a user would ship it.
class ReadmeProgram {
 public:
  ReadmeProgram(std::filesystem::path source, std::filesystem::path build)
      : source_{std::move(source)}, build_{std::move(build)} {}

  void compile() {
    const auto began = Clock::now();
    test::must_run({LEASEHOLD_COMPILER, "-std=c++20", "-O2", "-I", source_ / "include", "-I", build_ / "include", "-c",
                    std::string{LEASEHOLD_SOURCE} + "/examples/minimal.cpp", "-o", files_ / "object"});
    compile_times_.push_back(milliseconds(Clock::now() - began));
  }

  [[nodiscard]] std::string link() const {
    test::must_run({LEASEHOLD_COMPILER, files_ / "object", build_ / "libleasehold.a", "-lssl", "-lcrypto", "-lyaml-cpp",
                    "-s", "-Wl,--gc-sections", "-o", files_ / "program"});
    return files_ / "program";
  }

  [[nodiscard]] double compile_time() const { return median(compile_times_); }

 private:
  std::filesystem::path source_;
  std::filesystem::path build_;
  test::Scratch files_;
  Samples compile_times_;
};

void measure_readme_program() {
  const auto old_build = std::filesystem::path{last_release()}.parent_path();
  ReadmeProgram before{old_build.parent_path(), old_build};
  ReadmeProgram after{LEASEHOLD_SOURCE, LEASEHOLD_BUILD};
  for (int round = 0; round < 3; ++round) {
    before.compile();
    after.compile();
  }
  const std::array programs{before.link(), after.link()};
  const auto kibibytes_of = [](const std::string& file) {
    return static_cast<double>(std::filesystem::file_size(file)) / 1024;
  };
  row_beside_last_release("the README's program: compile time", before.compile_time(), after.compile_time(), "ms", 1.1);
  row_beside_last_release("its size, stripped", kibibytes_of(programs[0]), kibibytes_of(programs[1]), "KiB", 1.1);

  const std::array<Tenant, 2> tenants;
  const test::Process old_process{{programs[0]}, {"KUBECONFIG=" + tenants[0].kubeconfig}};
  const test::Process new_process{{programs[1]}, {"KUBECONFIG=" + tenants[1].kubeconfig}};
  std::this_thread::sleep_for(3s);
  const auto wakes_of = [](const test::Process& process) { return status_of(process, "voluntary_ctxt_switches"); };
  const double old_wakes = wakes_of(old_process);
  const double new_wakes = wakes_of(new_process);
  constexpr int renewals = 10;
  std::this_thread::sleep_for(renewals * 2s);
  row_beside_last_release("its peak resident memory", status_of(old_process, "VmHWM") / 1024,
                          status_of(new_process, "VmHWM") / 1024, "MiB", 1.1);
  row_beside_last_release("of which private", status_of(old_process, "RssAnon") / 1024,
                          status_of(new_process, "RssAnon") / 1024, "MiB");
  row_beside_last_release("its wake-ups per renewal", (wakes_of(old_process) - old_wakes) / renewals,
                          (wakes_of(new_process) - new_wakes) / renewals, "");
}

}  // namespace

void measure_releases() {
  const Tenant tenant;
  heading_beside_last_release("One elector");
  measure_start(tenant);
  measure_renewal(tenant);
  measure_readme_program();
}

}  // namespace bench
