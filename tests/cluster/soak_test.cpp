// Run by `./dev soak`. It asserts only safety: memory and descriptors are charted, for a reader to judge.

#include "catch.hpp"
#include "contest.hpp"
#include "http/message.hpp"
#include "relay.hpp"
#include "support/strings.hpp"

#include <iomanip>
#include <iostream>
#include <random>

namespace test {
namespace {

std::string usage_of(pid_t id) {
  const std::filesystem::path folder = "/proc/" + std::to_string(id);
  const auto status = read_file(folder / "status");
  const auto resident_kib = std::stol(status.substr(status.find("VmRSS:") + 6));
  const auto descriptors = std::distance(std::filesystem::directory_iterator{folder / "fd"}, {});
  return std::to_string(resident_kib) + " KiB, " + std::to_string(descriptors) + " fds";
}

TEST_CASE("three replicas under endless faults", "[.][soak]") {
  using namespace leasehold::detail;
  const std::chrono::minutes length{parse_integer<int>(environment("SOAK_MINUTES")).value_or(20)};
  const std::array nonsense{http_response(502, "<html>"), http_response(200, "{\"kind\":"), http_response(429, ""),
                            http_response(200, std::string(100'000, '[')),
                            std::string{chunked_head} + http_chunk(std::string(http::largest_body_bytes + 1, ' '))};
  std::atomic<std::size_t> asked = 0;
  const auto gateway = [&](std::string&) { return nonsense.at(asked++ % nonsense.size()); };
  std::array relays{Relay{gateway}, Relay{gateway}, Relay{gateway}};
  Contest contest;
  const std::array replicas{&contest.join({relays[0].port()}), &contest.join({relays[1].port()}),
                            &contest.join({relays[2].port()})};

  std::mt19937 random{1};  // NOLINT(cert-msc51-cpp): tests are seeded.
  const auto began = std::chrono::steady_clock::now();
  int faults = 0;
  for (std::chrono::minutes minute{1}; minute <= length; ++minute) {
    for (; std::chrono::steady_clock::now() < began + minute; ++faults) {
      Relay& relay = relays.at(random() % relays.size());
      relay.silence_open_connections();
      relay.set(static_cast<Relay::Mode>(random() % 4));
      std::this_thread::sleep_for(std::chrono::milliseconds{random() % 6000});
      relay.set(Relay::Mode::passing);
    }
    // Sampled in a calm, so that the figures can be compared.
    contest.await_renewals();
    std::cout << "minute " << std::setw(3) << minute.count();
    for (auto* replica : replicas) {
      std::cout << std::setw(22) << usage_of(replica->process().id());
    }
    std::cout << '\n' << std::flush;
  }
  const auto terms = contest.checked_terms();
  std::cout << faults << " faults, " << terms << " terms, none overlapping\n";
  CHECK(terms > 0);
}

}  // namespace
}  // namespace test
