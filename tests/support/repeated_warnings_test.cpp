#include "support/repeated_warnings.hpp"

#include "catch.hpp"

#include <array>

namespace test {
namespace {

TEST_CASE("a warning that keeps coming is written once, and then counted ever more seldom") {
  using leasehold::detail::RepeatedWarnings;
  const auto lines = std::make_shared<std::vector<std::string>>();
  RepeatedWarnings log{[lines](const leasehold::LogEntry& entry) { lines->emplace_back(entry.message); }};
  const auto start = RepeatedWarnings::Time::now() + 24h;  // So that its own thread finds nothing due.
  const auto warn = [&](std::chrono::milliseconds time, const std::string& message, const char* lease,
                        const char* key = "identity") {
    const std::array<leasehold::LogField, 2> fields{{{"lease", lease}, {key, "a"}}};
    log.report(start + time);
    log.submit({leasehold::LogLevel::warning, message, fields}, start + time);
  };
  SECTION("for one Lease") {
    for (int count = 0; count < 300; ++count) {
      warn(100ms * count, "failed after " + std::to_string(count) + (count % 2 == 0 ? "ms" : ".5s"), "n/x");
    }
    log.report();
    CHECK(*lines == std::vector<std::string>{"failed after 0ms", "repeated 49 times, for n/x: failed after 49.5s",
                                             "repeated 200 times, for n/x: failed after 249.5s",
                                             "repeated 50 times, for n/x: failed after 299.5s"});
  }
  SECTION("for many, but each lost term of the first is told, and so is a warning after a quiet spell") {
    warn(0s, "lost", "n/x", "cause");
    warn(1s, "lost", "n/y", "cause");
    warn(1s, "lost", "n/z", "cause");
    warn(2s, "lost", "n/x", "cause");
    warn(5s, "other", "n/x");
    warn(60s, "lost", "n/y", "cause");
    CHECK(*lines == std::vector<std::string>{"lost", "lost", "repeated 2 times, for 2 Leases: lost", "other", "lost"});
  }
}

}  // namespace
}  // namespace test
