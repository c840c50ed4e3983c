// Three replicas on a store in memory: the first leader is stopped, the second is killed.
// Each line is "NANOSECONDS REPLICA EVENT", which demo.sh turns into a table.

#include <leasehold/elector.hpp>
#include <leasehold/testing/memory_store.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>
#include <map>

int main() try {
  using namespace std::chrono_literals;
  boost::asio::io_context io;
  const leasehold::testing::MemoryStore store;
  std::map<std::string, leasehold::Elector> replicas;
  std::string leader;

  const auto print = [](const std::string& name, const char* event) {
    std::cout << std::chrono::steady_clock::now().time_since_epoch() / 1ns << ' ' << name << ' ' << event << '\n';
  };
  for (const std::string name : {"replica-1", "replica-2", "replica-3"}) {
    const auto on_started = [&, name](const leasehold::Term&) { print(leader = name, "started"); };
    replicas
        .try_emplace(name, store.lock(io.get_executor(), "demo"), leasehold::Callbacks{on_started},
                     leasehold::Options{.identity = name, .timings = {3s, 2s, 500ms}})
        .first->second.async_run([](auto...) {});
  }
  const auto await_next_leader = [&] {
    for (leader.clear(); leader.empty();) {
      io.run_one();
    }
    io.run_for(1s);
  };

  await_next_leader();
  print(leader, "stopped");
  replicas.at(leader).stop();

  await_next_leader();
  print(leader, "killed");
  replicas.erase(leader);  // No release, as in a crash.

  await_next_leader();
  print(leader, "stopped");
  replicas.at(leader).stop();
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
