// Leads once, on local files. Given a name it leads on Kubernetes, so it links every library that leasehold needs.
#include <leasehold/background_elector.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/leasehold.hpp>

#include <iostream>

int main(int count, char** words) {
  const auto lease = count > 1 ? leasehold::lease(words[1]) : leasehold::file_store("leases").lease("billing");
  const leasehold::BackgroundElector elector{lease};
  if (!elector.wait_for_term(std::chrono::seconds{30})) {
    return 1;
  }
  std::cout << "leasehold " LEASEHOLD_VERSION " led\n";
}
