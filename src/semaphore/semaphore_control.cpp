#include <leasehold/semaphore_control.hpp>

#include "drivers/semaphore_driver.hpp"

namespace leasehold {

std::string slot_lease_name(const std::string& name, std::size_t index) {
  return name + "-slot-" + std::to_string(index);
}

void SemaphoreControl::stop() { driver_->stop(); }

void SemaphoreControl::step_down() { driver_->step_down(); }

void SemaphoreControl::withdraw() { driver_->set_withdrawn(true); }

void SemaphoreControl::rejoin() { driver_->set_withdrawn(false); }

std::optional<Slot> SemaphoreControl::slot() const { return driver_->slot(); }

std::vector<Status> SemaphoreControl::statuses() const { return driver_->statuses(); }

const std::string& SemaphoreControl::identity() const { return driver_->names().identity; }

std::string SemaphoreControl::diagnostic() const { return driver_->diagnostic(); }

}  // namespace leasehold
