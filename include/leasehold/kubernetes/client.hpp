#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/log.hpp>

#include <memory>
#include <string>

namespace leasehold {

namespace detail {
class Api;
}

/// Connections and credentials for one API server. Copies share them, and a Lock keeps them alive.
///
/// Safe from any thread. Like any Asio object, it must not outlive its execution context.
class LEASEHOLD_API Client {
 public:
  /// Reads the files that `config` names, and sends nothing. Throws Error with Errc::invalid_config.
  Client(const boost::asio::any_io_executor& executor, Config config, Logger logger = {});

  /// The strand on which this client, its Locks and their electors' callbacks run.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

  /// The namespace of a Lease that names none.
  [[nodiscard]] const std::string& namespace_name() const;

 private:
  friend class detail::Api;

  std::shared_ptr<detail::Api> api_;
};

}  // namespace leasehold
