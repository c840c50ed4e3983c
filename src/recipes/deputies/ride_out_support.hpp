#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/election.hpp>
#include <leasehold/ride_out.hpp>

#include "recipes/deputies/deputation.hpp"
#include "recipes/deputies/peer_endpoint.hpp"

#include <memory>

namespace leasehold::detail {

/// What a driver needs of a RideOut. It is abstract so that a program with none links none of its code.
class RideOutSupport {
 public:
  RideOutSupport() = default;
  RideOutSupport(const RideOutSupport&) = delete;
  RideOutSupport& operator=(const RideOutSupport&) = delete;
  virtual ~RideOutSupport() = default;

  /// Null for none.
  static const std::shared_ptr<const RideOutSupport>& of(const RideOut& ride_out) { return ride_out.support_; }

  /// G.
  [[nodiscard]] virtual core::Duration longest() const = 0;
  [[nodiscard]] virtual const RideOut::OnDeputies& on_deputies() const = 0;
  [[nodiscard]] virtual core::Duration long_duration(const Timings& timings) const = 0;

  /// `settings` must be valid otherwise. Throws Error with Errc::invalid_options.
  virtual void validate(const core::Settings& settings) const = 0;

  [[nodiscard]] virtual std::unique_ptr<PeerEndpoint> make_endpoint(Clock& clock,
                                                                    PeerEndpoint::Receiver receiver) const = 0;

  /// See ElectionDeputies.
  [[nodiscard]] virtual std::unique_ptr<core::detail::Deputation> deputise(core::Election& election,
                                                                           const core::Settings& settings,
                                                                           core::detail::PeerLink& link) const = 0;
};

}  // namespace leasehold::detail
