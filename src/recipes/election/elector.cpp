#include <leasehold/elector.hpp>

#include "recipes/election/election_driver.hpp"
#include "runtime/settings_from.hpp"

namespace leasehold {

void validate(const Options& options) {
  const core::Settings settings = detail::settings_from(options);
  core::validate(settings);
  if (const auto& ride_out = detail::RideOutSupport::of(options.ride_out)) {
    ride_out->validate(settings);
  }
}

Elector::Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : Runnable{std::make_shared<detail::ElectionDriver>(std::move(lock), std::move(callbacks), options)} {}

void Elector::set_hooks(ElectionHooks hooks) { driver_as<detail::ElectionDriver>().set_hooks(std::move(hooks)); }

}  // namespace leasehold
