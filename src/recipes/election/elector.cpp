#include <leasehold/elector.hpp>

#include "recipes/election/election_driver.hpp"

namespace leasehold {

Elector::Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : Runnable{std::make_shared<detail::ElectionDriver>(std::move(lock), std::move(callbacks), options)} {}

void Elector::set_hooks(ElectionHooks hooks) { driver_as<detail::ElectionDriver>().set_hooks(std::move(hooks)); }

}  // namespace leasehold
