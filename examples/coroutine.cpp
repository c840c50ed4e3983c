// A service made of coroutines. Its work is cancelled when a term ends, and awaited before the release.

#include <leasehold/coroutine.hpp>
#include <leasehold/leasehold.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>

namespace asio = boost::asio;
using asio::use_awaitable;

namespace {

asio::awaitable<void> reconcile(leasehold::Term term) {
  asio::steady_timer timer{co_await asio::this_coro::executor};
  while (term.valid()) {
    std::cerr << "reconciling, with token " << term.token() << '\n';
    timer.expires_after(std::chrono::minutes{1});
    co_await timer.async_wait(use_awaitable);
  }
}

asio::awaitable<void> lead(leasehold::Elector& elector) {
  const auto executor = co_await asio::this_coro::executor;
  for (leasehold::Term previous;;) {
    const auto [over, term] = co_await elector.async_next_term(previous, asio::as_tuple(use_awaitable));
    if (over) {
      co_return;
    }
    co_await leasehold::async_while_leading(executor, term, reconcile(term), use_awaitable);
    std::cerr << "the work has ended\n";
    previous = term;
  }
}

}  // namespace

int main() try {
  asio::io_context io;
  const leasehold::Client client{io.get_executor(), leasehold::load_config()};
  leasehold::Elector elector{leasehold::LeaseLock{client, "billing"}};

  asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) { elector.stop(); });
  elector.async_run([&](auto...) { signals.cancel(); });
  asio::co_spawn(io, lead(elector), [](const std::exception_ptr& failure) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
