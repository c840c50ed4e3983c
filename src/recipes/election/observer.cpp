#include <leasehold/observer.hpp>

#include "recipes/election/election_driver.hpp"

namespace leasehold {

Observer::Observer(std::unique_ptr<Lock> lock, Callback on_change, const ObserverOptions& options)
    : Runnable{std::make_shared<detail::ElectionDriver>(std::move(lock), std::move(on_change), options)} {}

Leader Observer::leader() const { return driver_as<detail::ElectionDriver>().leader(); }

}  // namespace leasehold
