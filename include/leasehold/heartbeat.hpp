#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/kubernetes/metadata.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

class Client;

namespace detail {
class HeartbeatDriver;
}

struct HeartbeatCallbacks {
  /// True when a write is acknowledged, and false when none has been for renew_deadline, or on a stop.
  std::function<void(bool alive)> on_liveness{};
  /// Another process renews the same Lease. Both go on doing so.
  std::function<void()> on_twin{};
};

struct HeartbeatOptions {
  /// The name written as holder: 1 to 253 printable ASCII characters.
  std::string identity = default_identity();
  Timings timings{};
  /// Only with a Client. If empty, the Client's.
  std::string namespace_name{};
  /// Only with a Client. Put on the Lease with every write, beside what others have put there.
  Metadata metadata{};
  Logger logger{};
};

/// Says that this process is alive, by renewing a Lease of its own. It excludes nobody: whatever holds that name is
/// overwritten, and a Lease that is deleted is created again. It needs `get`, `create`, `update` and `delete`.
///
/// Threads, lifetime and errors are as for Elector.
class LEASEHOLD_API Heartbeat {
 public:
  /// On any store: Store::labelled_lock() makes it a member of a group. Sends nothing yet. Throws Error with
  /// Errc::invalid_options.
  explicit Heartbeat(std::unique_ptr<Lock> lock, HeartbeatCallbacks callbacks = {},
                     const HeartbeatOptions& options = {});

  /// On Kubernetes. Throws Error with Errc::invalid_name or Errc::invalid_options.
  Heartbeat(const Client& client, std::string name, HeartbeatCallbacks callbacks = {},
            const HeartbeatOptions& options = {});
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Leaves the Lease to expire.
  ~Heartbeat();

  /// Renews until stopped or cancelled, and completes as Elector::async_run() does.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return detail::async_run(driver(), std::forward<Token>(token));
  }

  /// Deletes the Lease, unless another has written it last, and ends the run within renew_deadline. Returns at once.
  void stop();

  /// Whether a write sent within the last renew_deadline was acknowledged, so that no Membership can have seen the
  /// Lease expire. Reads the clock, and takes no lock.
  [[nodiscard]] bool alive() const noexcept;

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

 private:
  [[nodiscard]] std::shared_ptr<detail::Driver> driver() const;

  std::shared_ptr<detail::HeartbeatDriver> driver_;
};

}  // namespace leasehold
