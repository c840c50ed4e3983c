// Elects on Nomad. For Kubernetes, name the Lease with leasehold::lease() instead.

#include <leasehold/background_elector.hpp>
#include <leasehold/metrics.hpp>
#include <leasehold/nomad/variable.hpp>

#include <iostream>

int main() try {
  const leasehold::BackgroundElector elector{leasehold::nomad::variable("billing")};
  const auto term = elector.wait_for_term(std::chrono::minutes{1});
  std::cout << leasehold::to_prometheus(elector.status());
  return term ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
