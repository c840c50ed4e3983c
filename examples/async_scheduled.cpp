// The same as scheduled.cpp, with coroutines. It also prints what `leasehold status` would say.

#include <leasehold/async_jobs.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/report.hpp>
#include <leasehold/store.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

asio::awaitable<void> migrate(leasehold::Term term) {
  co_await leasehold::idle_for(term, 100ms);
  std::cout << "migrating, token " << term.token() << '\n' << std::flush;
}

asio::awaitable<void> write_report(leasehold::Tick tick, leasehold::Term term) {
  co_await leasehold::idle_for(term, 100ms);
  std::cout << "report for " << tick.time_since_epoch() / 1s << ", token " << term.token() << '\n' << std::flush;
}

asio::awaitable<void> serve(std::shared_ptr<leasehold::Store> store) {
  leasehold::Elector migration{store->lock("migration")};
  co_await leasehold::async_run_once(migration, "schema-v42", migrate, asio::use_awaitable);

  leasehold::Elector elector{store->lock("report")};
  leasehold::run_every(elector, {.period = 1s}, write_report);
  asio::steady_timer life{elector.get_executor(), 3s};
  life.async_wait([&](auto) { elector.stop(); });
  co_await elector.async_run(asio::use_awaitable);
}

}  // namespace

int main(int count, char** words) try {
  const auto store = leasehold::file_store(count > 1 ? words[1] : "/tmp/leasehold");
  for (const leasehold::RecipeReport& recipe : leasehold::read_report(store)) {
    std::cout << recipe.name << " is " << to_string(recipe.state) << ": " << recipe.summary << '\n';
  }

  asio::io_context io;
  asio::co_spawn(io, serve(store.open({io.get_executor()})), [](const std::exception_ptr& error) {
    if (error) {
      std::rethrow_exception(error);
    }
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
