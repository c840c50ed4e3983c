#include <leasehold/elector_control.hpp>

#include "drivers/election_driver.hpp"

namespace leasehold {

void ElectorControl::stop() { driver_->stop(); }

void ElectorControl::step_down(std::string heir) {
  if (!heir.empty()) {
    core::validate_identity(heir);
  }
  driver_->step_down(std::move(heir));
}

void ElectorControl::withdraw() { driver_->set_withdrawn(true); }

void ElectorControl::rejoin() { driver_->set_withdrawn(false); }

void ElectorControl::set_priority(std::int32_t priority) {
  core::validate_priority(priority);
  driver_->set_priority(priority);
}

void ElectorControl::publish(std::string value) {
  core::validate_value(value);
  driver_->tell(
      [value = std::move(value)](core::Election& election, core::Now now) { return election.publish(now, value); });
}

Term ElectorControl::term() const { return driver_->term(); }

Leader ElectorControl::leader() const { return driver_->leader(); }

Status ElectorControl::status() const { return driver_->status(); }

std::string ElectorControl::diagnostic() const { return driver_->diagnostic(); }

const std::string& ElectorControl::identity() const { return driver_->names().identity; }

}  // namespace leasehold
