// The benchmark. It measures and reports, and fails only if it cannot measure.

#include "control_plane.hpp"
#include "parts.hpp"

#include <iostream>

int main(int count, char** words) try {
  const test::Words asked{words + 1, words + count};
  for (const auto& part : asked.empty() ? test::Words{"races", "footprint", "nomad"} : asked) {
    if (part == "nomad") {
      bench::race_on_nomad();
      continue;
    }
    // As a server runs by default, not as the tests throttle it.
    test::ControlPlane::shared().reconfigure(
        {"--enable-priority-and-fairness=true", "--max-mutating-requests-inflight=200"});
    if (part == "races") {
      bench::race_on_kubernetes(LEASEHOLD_SOURCE "/docs/hand-over.svg");
    } else if (part == "footprint") {
      bench::measure_footprint();
    } else if (part == "thousand" || part == "thousand-briefly") {
      bench::hold_a_thousand(std::chrono::seconds{part == "thousand" ? 600 : 40});
    } else if (part == "growth") {
      bench::measure_growth();
    } else {
      std::cerr << "there is no part " << part
                << ". Choose from: races footprint nomad thousand thousand-briefly growth\n";
      return 2;
    }
  }
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
