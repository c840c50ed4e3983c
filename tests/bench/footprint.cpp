// What a call and a header cost.

#include <leasehold/elector.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "bare.hpp"
#include "parts.hpp"

#include <boost/asio/io_context.hpp>

#include <ctime>

namespace bench {
namespace {

using test::operator+;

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
                             "-I" LEASEHOLD_BUILD "/include"};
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
  heading("Calls and headers", {"measure", "leasehold", "beside", "aim"});
  measure_valid();
  measure_compiling();
}

}  // namespace bench
