// Leads once, on local files. Naming a Kubernetes Lease as well makes it link every library that leasehold needs.
#include <leasehold/file/store.hpp>
#include <leasehold/leasehold.hpp>

#include <iostream>

int main() {
  [[maybe_unused]] const auto never_opened = leasehold::lease("billing");
  const leasehold::BackgroundElector elector{leasehold::file_store("leases").lease("billing")};
  if (!elector.wait_for_term(std::chrono::seconds{30})) {
    return 1;
  }
  std::cout << "leasehold " LEASEHOLD_VERSION " led\n";
}
