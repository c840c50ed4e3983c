// C++17 with no exceptions: relays each shard that it owns on a thread, for some seconds. Usage: relay DIRECTORY
// SECONDS

#include <leasehold/leasehold.h>

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <thread>

namespace {

struct Free {
  void operator()(leasehold_store* store) const { leasehold_store_close(store); }
  void operator()(leasehold_recipe* recipe) const { leasehold_close(recipe); }
  void operator()(leasehold_event* event) const { leasehold_event_free(event); }
  void operator()(leasehold_term* term) const { leasehold_term_free(term); }
};

template <class Handle>
using Owned = std::unique_ptr<Handle, Free>;

void check(leasehold_error* error) {
  if (error != nullptr) {
    (void)std::fprintf(stderr, "%s\n", leasehold_error_message(error));
    std::exit(1);
  }
}

/// Calls a function whose last argument is its result.
template <class Handle, class Function, class... Arguments>
Owned<Handle> make(Function function, Arguments... arguments) {
  Handle* handle = nullptr;
  check(function(arguments..., &handle));
  return Owned<Handle>{handle};
}

// The shard is handed over only once this has returned, and so freed its term.
void relay(std::uint32_t shard, Owned<leasehold_term> term) {
  while (leasehold_term_stopping(term.get()) == 0) {
    (void)std::fprintf(stderr, "relaying shard %u, token %" PRIu64 "\n", shard, leasehold_term_token(term.get()));
    leasehold_term_idle_for(term.get(), 0.2);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    (void)std::fputs("usage: relay DIRECTORY SECONDS\n", stderr);
    return 2;
  }
  const char* on_files[] = {"directory", argv[1], nullptr};
  const auto store = make<leasehold_store>(leasehold_store_open, "file", on_files);
  const auto shards = make<leasehold_recipe>(leasehold_open_shards, store.get(), "orders", 4U, nullptr);

  std::thread timer{[&] {
    std::this_thread::sleep_for(std::chrono::duration<double>{std::strtod(argv[2], nullptr)});
    check(leasehold_stop(shards.get()));
  }};

  std::map<std::uint32_t, std::thread> workers;
  for (bool finished = false; !finished;) {
    const auto event = make<leasehold_event>(leasehold_next_event, shards.get(), -1);
    if (event && event->type == LEASEHOLD_STARTED) {
      std::thread& worker = workers[event->index];
      if (worker.joinable()) {
        worker.join();  // That of the shard's last term, which has returned by now.
      }
      worker = std::thread{relay, event->index, Owned<leasehold_term>{event->term}};
    }
    finished = event && event->type == LEASEHOLD_FINISHED;
  }

  timer.join();
  for (auto& [shard, worker] : workers) {
    worker.join();
  }
}
