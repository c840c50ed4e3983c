#include <leasehold/leasehold.hpp>

#include <iostream>

int main() try {
  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(), leasehold::load_config()};  // A kubeconfig, or the pod's account.
  leasehold::Elector elector{
      leasehold::LeaseLock{client, "billing"},
      {.on_started_leading =
           [](const leasehold::Term& term) { std::cerr << "leading, token " << term.token() << '\n'; },
       .on_stopped_leading = [](leasehold::StopReason why) { std::cerr << "stopped: " << to_string(why) << '\n'; }}};

  boost::asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) { elector.stop(); });  // Releases, so that a successor starts at once.
  elector.async_run([&](auto...) { signals.cancel(); });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
