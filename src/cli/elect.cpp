#include <leasehold/leasehold.hpp>

#include "commands.hpp"
#include "events.hpp"

#include <csignal>
#include <iostream>

namespace leasehold::cli {

Exit elect(const CommonFlags& common, const ElectFlags& flags) {
  // Bad usage is reported even where there is no cluster to be found.
  validate(flags.options);
  LeaseLock::validate_name(flags.name);
  LeaseOptions lease_options;
  if (flags.coordinated) {
    lease_options.candidate = flags.candidate;
    lease_options.candidate->name = flags.options.identity;
    validate(*lease_options.candidate);
  }

  boost::asio::io_context io{1};
  boost::asio::signal_set signals{io, SIGINT, SIGTERM};
  const Client client{io.get_executor(), load_config(common.source), common.logger};
  const EventPrinter printer{common.output, flags.options.identity};

  std::string failure;
  std::function<void(bool)> check_printed;
  Options options = flags.options;
  options.logger = common.logger;
  Elector elector{
      LeaseLock{client, flags.name, lease_options},
      {.on_started_leading = [&](const Term& term) { check_printed(printer.started_leading(term.token())); },
       .on_stopped_leading = [&](StopReason reason) { check_printed(printer.stopped_leading(reason)); },
       .on_new_leader = [&](const std::string& leader) { check_printed(printer.new_leader(leader)); }},
      options};
  // Whoever acts on the events can no longer hear them, so the Lease must not be held in its name.
  check_printed = [&](bool printed) {
    if (!printed) {
      failure = "standard output is closed or full, so the campaign has stopped";
      elector.stop();
    }
  };

  signals.async_wait([&](const boost::system::error_code& error, int /*signal*/) {
    if (!error) {
      elector.stop();
    }
  });
  elector.async_run([&](const boost::system::error_code& error) {
    signals.cancel();
    failure = error ? elector.diagnostic() : failure;
  });
  io.run();

  if (!failure.empty()) {
    std::cerr << "leasehold: " << failure << '\n';
  }
  return failure.empty() ? Exit::done : Exit::failed;
}

}  // namespace leasehold::cli
