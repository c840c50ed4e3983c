// While old and new versions run side by side, the oldest leads, so that nothing is written that it cannot read.
// Usage: rolling_upgrade VERSION

#include <leasehold/leasehold.hpp>

#include <iostream>

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: rolling_upgrade VERSION\n";
    return 2;
  }
  const std::string version = words[1];
  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(), leasehold::load_config()};
  leasehold::Elector elector{
      leasehold::LeaseLock{client, "billing", {.candidate = leasehold::LeaseCandidate{.binary_version = version}}},
      {.on_started_leading = [&](const leasehold::Term&) { std::cerr << version << " leads\n"; },
       .on_stopped_leading = [&](leasehold::StopReason why) { std::cerr << version << ' ' << to_string(why) << '\n'; }},
      // Most clusters have the feature off. There, any version may lead.
      {.without_coordination = leasehold::WithoutCoordination::fall_back}};

  boost::asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) { elector.stop(); });
  elector.async_run([&](auto...) { signals.cancel(); });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
