#include <leasehold/semaphore_control.hpp>

#include "recipes/semaphore/semaphore_driver.hpp"

namespace leasehold {

using detail::SemaphoreDriver;

std::string slot_lease_name(const std::string& name, std::size_t index) {
  return name + "-slot-" + std::to_string(index);
}

void SemaphoreControl::step_down() { driver_as<SemaphoreDriver>().step_down(); }

void SemaphoreControl::withdraw() { driver_as<SemaphoreDriver>().set_withdrawn(true); }

void SemaphoreControl::rejoin() { driver_as<SemaphoreDriver>().set_withdrawn(false); }

std::optional<Slot> SemaphoreControl::slot() const { return driver_as<SemaphoreDriver>().slot(); }

std::vector<Status> SemaphoreControl::statuses() const { return driver_as<SemaphoreDriver>().statuses(); }

const std::string& SemaphoreControl::identity() const { return driver_as<SemaphoreDriver>().names().identity; }

}  // namespace leasehold
