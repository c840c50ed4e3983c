#include <leasehold/observer.hpp>

#include "drivers/election_driver.hpp"

namespace leasehold {

Observer::Observer(std::unique_ptr<Lock> lock, Callback on_change, const ObserverOptions& options)
    : driver_{std::make_shared<detail::ElectionDriver>(std::move(lock), std::move(on_change), options)} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Observer::~Observer() { driver_->abandon(); }

void Observer::stop() { driver_->stop(); }

Leader Observer::leader() const { return driver_->leader(); }

std::string Observer::diagnostic() const { return driver_->diagnostic(); }

std::shared_ptr<detail::Driver> Observer::driver() const { return driver_; }

}  // namespace leasehold
