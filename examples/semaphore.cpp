// Lets three processes at a time call a fragile service. Run it five times at once.

#include <leasehold/background_semaphore.hpp>
#include <leasehold/file/store.hpp>

#include <iostream>
#include <thread>

namespace {

void call_service(std::size_t slot, std::uint64_t token) {
  std::cout << "slot " << slot << ", token " << token << '\n' << std::flush;
  std::this_thread::sleep_for(std::chrono::seconds{1});
}

}  // namespace

int main(int count, char** words) try {
  const auto store = leasehold::file_store(count > 1 ? words[1] : "/tmp/leasehold");  // Or kubernetes_store().
  const leasehold::BackgroundSemaphore semaphore{store, "reports", 3};
  if (const auto slot = semaphore.wait_for_slot()) {
    if (const auto guard = slot->term.keep()) {
      call_service(slot->index, slot->term.token());
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
