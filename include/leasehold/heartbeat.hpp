#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>
#include <leasehold/runnable.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

class Client;

/// What a Heartbeat tells the application. Either may be empty.
struct HeartbeatCallbacks {
  /// True when a write is acknowledged, and false when none has been for renew_deadline, or on a stop.
  std::function<void(bool alive)> on_liveness{};
  /// Another process renews the same Lease. Both go on doing so.
  std::function<void()> on_twin{};
};

/// The settings of a Heartbeat. Labels and a namespace belong to its Lock.
struct HeartbeatOptions {
  /// The name written as holder: 1 to 253 printable ASCII characters.
  std::string identity = default_identity();
  Timings timings{};  ///< Others count it as gone lease_duration after its last renewal.
  Logger logger{};    ///< By default, warnings go to standard error.
};

/// Says that this process is alive, by renewing a Lease of its own. It excludes nobody: another heartbeat of that name
/// is overwritten, and a Lease that is deleted is created again. It needs `get`, `create`, `update` and `delete`.
///
/// stop() deletes the Lease, unless another has written it last, and ends the run within renew_deadline. The destructor
/// leaves the Lease to expire.
class LEASEHOLD_API Heartbeat : public Runnable<> {
 public:
  /// On any store: Store::labelled_lock() makes it a member of a group. Sends nothing yet. Throws Error with
  /// Errc::invalid_options.
  explicit Heartbeat(std::unique_ptr<Lock> lock, HeartbeatCallbacks callbacks = {},
                     const HeartbeatOptions& options = {});

  /// The same, for one that is given by value, such as a LeaseLock with a namespace or metadata.
  template <std::derived_from<Lock> SomeLock>
  explicit Heartbeat(SomeLock lock, HeartbeatCallbacks callbacks = {}, const HeartbeatOptions& options = {})
      : Heartbeat{std::make_unique<SomeLock>(std::move(lock)), std::move(callbacks), options} {}

  /// On Kubernetes, in the Client's namespace. Throws Error with Errc::invalid_name or Errc::invalid_options.
  Heartbeat(const Client& client, std::string name, HeartbeatCallbacks callbacks = {},
            const HeartbeatOptions& options = {});

  /// Whether a write sent within the last renew_deadline was acknowledged, so that no Membership can have seen the
  /// Lease expire. Reads the clock, and takes no lock.
  [[nodiscard]] bool alive() const noexcept;
};

}  // namespace leasehold
