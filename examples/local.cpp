// Elects among the processes of one machine, with no server. Run it twice at once.

#include <leasehold/background_elector.hpp>
#include <leasehold/file/store.hpp>

#include <iostream>
#include <thread>

int main(int count, char** words) try {
  const char* directory = count > 1 ? words[1] : "/tmp/leasehold";
  const leasehold::BackgroundElector elector{leasehold::file_store(directory).lease("billing")};
  if (const auto term = elector.wait_for_term()) {
    const auto guard = term->keep();
    std::cout << "leading, token " << term->token() << '\n' << std::flush;
    std::this_thread::sleep_for(std::chrono::seconds{1});
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
