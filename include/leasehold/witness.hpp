#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/log.hpp>
#include <leasehold/store.hpp>
#include <leasehold/witness_directory.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// Each takes the name of a Lease, and the identity of an elector.
struct WitnessCallbacks {
  /// Its file has been found, and it is alive.
  std::function<void(const std::string& lease, const std::string& identity)> on_watching{};
  /// It has died as the holder, and this witness has released the Lease.
  std::function<void(const std::string& lease, const std::string& identity)> on_released{};
};

struct WitnessOptions {
  Logger logger{};
};

/// Waits for the electors of a WitnessDirectory to die, and releases their Leases. Run it in another process than
/// theirs, on the same store. It reads and writes those Leases, and sends nothing while it waits.
///
/// Threads, lifetime and errors are as for Elector.
class LEASEHOLD_API Witness {
 public:
  /// Sends nothing yet. Throws Error with Errc::invalid_options.
  Witness(std::shared_ptr<Store> store, const WitnessDirectory& directory, WitnessCallbacks callbacks = {},
          const WitnessOptions& options = {});
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  /// Waits until stopped or cancelled, and completes as Elector::async_run() does, or with Errc::invalid_config if
  /// the directory cannot be watched.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return detail::async_run(driver_, std::forward<Token>(token));
  }

  /// Ends the run. Returns at once.
  void stop();

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

  /// The Store's.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  std::shared_ptr<detail::Driver> driver_;
};

}  // namespace leasehold
