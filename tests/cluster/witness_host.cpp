// A program that leads with a witness directory, and then does what its first argument says.
// Usage: witness_host ACT STORE WITNESS_DIRECTORY

#include <leasehold/elector.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/store.hpp>

#include <boost/asio/io_context.hpp>

#include <unistd.h>

#include <iostream>
#include <optional>
#include <span>

int main(int count, char** words) try {
  using namespace std::chrono_literals;
  const std::span arguments{words, static_cast<std::size_t>(count)};
  const std::string act = arguments[1];
  boost::asio::io_context io;
  std::optional<leasehold::Elector> elector;
  elector.emplace(
      leasehold::file_store(arguments[2]).open({io.get_executor(), {}})->lock("x"), leasehold::Callbacks{},
      leasehold::Options{
          .identity = "host", .timings = {3h, 2h, 1h}, .witness_directory = leasehold::WitnessDirectory{arguments[3]}});
  elector->async_run([](auto) {});
  while (!elector->leading()) {
    io.run_one();
  }
  if (act == "destroy") {
    elector.reset();
    io.run();
  } else if (act == "fork" && ::fork() != 0) {
    ::_exit(0);
  }
  if (act != "destroy") {
    ::closefrom(3);  // As a daemon does.
  }
  std::cout << ::getpid() << '\n' << std::flush;
  ::sleep(300);
  ::_exit(0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
