#pragma once

#include <leasehold/detail/export.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace leasehold {

namespace detail {
class RideOutSupport;
}

/// Lets a term outlast an outage of the store, on the promises of up to two other replicas, its *deputies*.
///
/// It has a price: if the holder and its deputies all die, nobody leads for longer than this. See docs/ride-out.md.
class LEASEHOLD_API RideOut {
 public:
  /// Takes the identities of this replica's deputies on `lease`, which is as in Status::lease.
  using OnDeputies = std::function<void(const std::string& lease, const std::vector<std::string>& identities)>;

  /// None, so no port is opened.
  RideOut() = default;

  /// Rides out for up to `longest`, which must be above the renew deadline. Zero means none.
  ///
  /// `peer_address` is where this replica listens for UDP, as in "10.0.0.7", ":7946" or "[fd00::7]:7946". By default it
  /// is the local address of the connection to the store, with any free port. `on_deputies` runs as callbacks do.
  /// Throws Error with Errc::invalid_options for an address that cannot be read.
  template <class Count, class Unit>
  RideOut(std::chrono::duration<Count, Unit> longest, const std::string& peer_address = {},  // NOLINT(*-explicit-*)
          const OnDeputies& on_deputies = {})
      : support_{support_for(std::chrono::ceil<std::chrono::nanoseconds>(longest), peer_address, on_deputies)} {}

 private:
  friend class detail::RideOutSupport;

  static std::shared_ptr<const detail::RideOutSupport> support_for(std::chrono::nanoseconds longest,
                                                                   const std::string& peer_address,
                                                                   const OnDeputies& on_deputies);

  std::shared_ptr<const detail::RideOutSupport> support_;
};

}  // namespace leasehold
