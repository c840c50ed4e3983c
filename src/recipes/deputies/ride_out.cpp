#include <leasehold/ride_out.hpp>

#include "recipes/deputies/election_deputies.hpp"
#include "recipes/deputies/ride_out_support.hpp"
#include "recipes/deputies/udp_endpoint.hpp"

#include <utility>

namespace leasehold {
namespace {

class RideOutParts final : public detail::RideOutSupport {
 public:
  RideOutParts(core::Duration longest, detail::PeerAddress address, RideOut::OnDeputies on_deputies)
      : longest_{longest}, address_{std::move(address)}, on_deputies_{std::move(on_deputies)} {}

  [[nodiscard]] core::Duration longest() const override { return longest_; }
  [[nodiscard]] const RideOut::OnDeputies& on_deputies() const override { return on_deputies_; }

  [[nodiscard]] core::Duration long_duration(const Timings& timings) const override {
    return core::detail::RideTimings{timings, longest_}.long_duration();
  }

  void validate(const core::Settings& settings) const override {
    core::detail::validate(core::detail::RideTimings{settings.timings, longest_}, settings.coordinated);
  }

  [[nodiscard]] std::unique_ptr<detail::PeerEndpoint> make_endpoint(
      Clock& clock, detail::PeerEndpoint::Receiver receiver) const override {
    auto* network = dynamic_cast<detail::PeerNetwork*>(&clock);
    return network != nullptr ? network->make_endpoint(std::move(receiver))
                              : detail::make_udp_endpoint(address_, std::move(receiver));
  }

  [[nodiscard]] std::unique_ptr<core::detail::Deputation> deputise(core::Election& election,
                                                                   const core::Settings& settings,
                                                                   core::detail::PeerLink& link) const override {
    return std::make_unique<core::detail::ElectionDeputies>(election, settings, longest_, link);
  }

 private:
  core::Duration longest_;
  detail::PeerAddress address_;
  RideOut::OnDeputies on_deputies_;
};

}  // namespace

std::shared_ptr<const detail::RideOutSupport> RideOut::support_for(std::chrono::nanoseconds longest,
                                                                   const std::string& peer_address,
                                                                   const OnDeputies& on_deputies) {
  const auto address = detail::checked_peer_address(peer_address);
  return longest.count() == 0 ? nullptr : std::make_shared<RideOutParts>(longest, address, on_deputies);
}

}  // namespace leasehold
