// What one elector costs.

#include <leasehold/elector.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "bare.hpp"
#include "parts.hpp"

#include <boost/asio/io_context.hpp>

#include <csignal>
#include <ctime>
#include <thread>

namespace bench {
namespace {

using test::operator+;

void measure_start(const Tenant& tenant) {
  Samples samples;
  while (samples.size() < 30) {
    const auto began = Clock::now();
    test::Process process{tenant.command("elect") + test::Words{"--name=start"}};
    await([&] { return !moments_of(process, "started_leading").empty(); }, "it does not lead");
    samples.push_back(milliseconds(moments_of(process, "started_leading").front() - began));
    process.stop(SIGTERM);
  }
  row({"process start to leading", summary(samples), "", "15 ms: " + verdict(median(samples) <= 15)});
}

double own_cpu_milliseconds() {
  timespec time{};
  static_cast<void>(::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
  return milliseconds(std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec});
}

void measure_renewal(const Tenant& tenant) {
  constexpr auto period = 20ms;
  constexpr int count = 400;
  const auto port = test::free_port();
  const test::Process process{tenant.command("elect") + test::Words{"--name=renewal", "--retry-period=20ms",
                                                                    "--listen=127.0.0.1:" + std::to_string(port)}};
  const auto renewals = [&] {
    const auto text = test::must_run({"curl", "--silent", "http://127.0.0.1:" + std::to_string(port) + "/metrics"});
    return std::stod(text.substr(text.find(' ', text.find("_seconds_count"))));
  };
  std::this_thread::sleep_for(1s);
  auto bare = tenant.bare();
  auto version = bare.put("bare", "", "a");
  const double renewals_before = renewals();
  const double ours_before = cpu_milliseconds_of(process);
  const double floor_before = own_cpu_milliseconds();
  for (int done = 0; done < count; ++done) {
    std::this_thread::sleep_for(period);
    version = bare.put("bare", version, "a");
  }
  const double floor_us = 1000 * (own_cpu_milliseconds() - floor_before) / count;
  const double ours_us = 1000 * (cpu_milliseconds_of(process) - ours_before) / (renewals() - renewals_before);
  row({"CPU per renewal, its echo included", figure(ours_us) + " µs",
       "a bare PUT: " + figure(floor_us) + " µs, so " + figure(ours_us / floor_us) + " times",
       "3 times: " + verdict(ours_us <= 3 * floor_us)});
}

void measure_rest(const Tenant& tenant) {
  const test::Process process{{LEASEHOLD_MINIMAL}, {"KUBECONFIG=" + tenant.kubeconfig}};
  std::this_thread::sleep_for(3s);
  const double before = status_of(process, "voluntary_ctxt_switches");
  constexpr int renewals = 10;
  std::this_thread::sleep_for(renewals * leasehold::Timings{}.retry_period);
  const double wakes = (status_of(process, "voluntary_ctxt_switches") - before) / renewals;
  const double resident = status_of(process, "VmHWM") / 1024;
  row({"one elector, resident", figure(resident) + " MiB",
       "of which its own, not files: " + figure(status_of(process, "RssAnon") / 1024) + " MiB",
       "10 MiB: " + verdict(resident <= 10)});
  row({"wake-ups per renewal", figure(wakes), "", "3, for its timer, reply and echo: " + verdict(wakes <= 3)});
  const double size = static_cast<double>(std::filesystem::file_size(LEASEHOLD_MINIMAL)) / (1U << 20U);
  row({"the README's program, stripped", figure(size) + " MiB", "", "2.5 MiB: " + verdict(size <= 2.5)});
}

void measure_valid() {
  boost::asio::io_context io;
  leasehold::Elector elector{
      leasehold::testing::MemoryStore{}.lock(io.get_executor(), "x"), {}, {.timings = leasehold::Timings::tolerant()}};
  elector.async_run([](const auto&) {});
  io.poll();
  const leasehold::Term term = elector.term();
  const auto nanoseconds_of = [](const auto& call) {
    constexpr int calls = 10'000'000;
    const auto began = Clock::now();
    for (int done = 0; done < calls; ++done) {
      if (!call()) {
        throw std::runtime_error{"the term or the clock has failed"};
      }
    }
    return milliseconds(Clock::now() - began) * 1e6 / calls;
  };
  const double valid = nanoseconds_of([&] { return term.valid(); });
  const double clock = nanoseconds_of([] {
    timespec time{};
    return ::clock_gettime(CLOCK_BOOTTIME, &time) == 0;
  });
  row({"Term::valid()", figure(valid) + " ns", "a clock read: " + figure(clock) + " ns",
       "one clock read: " + verdict(valid < 1.5 * clock)});
}

void measure_compiling() {
  const test::Scratch files;
  const auto ours = files.write("ours.cpp", "#include <leasehold/background_elector.hpp>\n");
  const test::Words compiler{LEASEHOLD_COMPILER, "-std=c++20", "-I" LEASEHOLD_SOURCE "/include",
                             "-I" LEASEHOLD_GENERATED};
  const auto standard = files.write(
      "standard.cpp",
      test::must_run(test::Words{"sh", "-c", R"(grep -h '^#include <[a-z_]*>' $("$@" | grep -o '/[^ ]*\.hpp'))", "sh"} +
                     compiler + test::Words{"-MM", ours}));
  const auto time_of = [&](const std::string& file) {
    Samples samples;
    while (samples.size() < 5) {
      const auto began = Clock::now();
      test::must_run(compiler + test::Words{"-c", file, "-o", files / "object"});
      samples.push_back(milliseconds(Clock::now() - began));
    }
    return median(samples);
  };
  const double with = time_of(ours);
  const double without = time_of(standard);
  row({"compiling background_elector.hpp", figure(with) + " ms",
       "its standard headers: " + figure(without) + " ms, so " + figure(with / without) + " times",
       "2 times: " + verdict(with <= 2 * without)});
}

}  // namespace

void measure_footprint() {
  const Tenant tenant;
  heading("One elector", {"measure", "leasehold", "beside", "aim"});
  measure_start(tenant);
  measure_renewal(tenant);
  measure_rest(tenant);
  measure_valid();
  measure_compiling();
}

}  // namespace bench
