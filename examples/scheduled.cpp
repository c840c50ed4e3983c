// Migrates once, and then writes a report each second, however many copies of it run on the directory that it is given.

#include <leasehold/background_elector.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/jobs.hpp>

#include <iostream>
#include <thread>

using namespace std::chrono_literals;

namespace {

void migrate(const leasehold::Term& term) { std::cout << "migrating, token " << term.token() << '\n' << std::flush; }

void write_report(leasehold::Tick tick, const leasehold::Term& term) {
  std::cout << "report for " << tick.time_since_epoch() / 1s << ", token " << term.token() << '\n' << std::flush;
}

}  // namespace

int main(int count, char** words) try {
  const auto store = leasehold::file_store(count > 1 ? words[1] : "/tmp/leasehold");

  const bool ran_here = leasehold::run_once(store.lease("migration"), "schema-v42", migrate);
  std::cout << (ran_here ? "migrated" : "already migrated") << '\n' << std::flush;

  leasehold::BackgroundElector elector{store.lease("report")};
  elector.run_every({.period = 1s}, write_report);
  std::this_thread::sleep_for(3s);  // Where a service would serve.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
