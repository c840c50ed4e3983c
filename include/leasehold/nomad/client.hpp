#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/log.hpp>
#include <leasehold/nomad/config.hpp>

#include <memory>

namespace leasehold::detail {
class NomadApi;
}

namespace leasehold::nomad {

/// Connections and credentials for one Nomad agent. Copies share them, and a Lock keeps them alive.
///
/// Safe from any thread. Like any Asio object, it must not outlive its execution context.
class LEASEHOLD_API Client {
 public:
  /// Reads the files that `config` names, and sends nothing. Throws Error with Errc::invalid_config.
  Client(const boost::asio::any_io_executor& executor, Config config, Logger logger = {});

  /// The strand on which this client, its Locks and their electors' callbacks run.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  friend class detail::NomadApi;

  std::shared_ptr<detail::NomadApi> api_;
};

}  // namespace leasehold::nomad
