#include <leasehold/elector_control.hpp>

#include "recipes/election/election_driver.hpp"

namespace leasehold {

using detail::ElectionDriver;

void ElectorControl::step_down(std::string heir) {
  if (!heir.empty()) {
    core::validate_identity(heir);
  }
  driver_as<ElectionDriver>().step_down(std::move(heir));
}

void ElectorControl::withdraw() { driver_as<ElectionDriver>().set_withdrawn(true); }

void ElectorControl::rejoin() { driver_as<ElectionDriver>().set_withdrawn(false); }

void ElectorControl::set_priority(std::int32_t priority) {
  core::validate_priority(priority);
  driver_as<ElectionDriver>().set_priority(priority);
}

void ElectorControl::publish(std::string value) {
  core::validate_value(value);
  driver_as<ElectionDriver>().give(
      [value = std::move(value)](core::Election& election, core::Now now) { return election.publish(now, value); });
}

Term ElectorControl::term() const { return driver_as<ElectionDriver>().term(); }

Leader ElectorControl::leader() const { return driver_as<ElectionDriver>().leader(); }

Status ElectorControl::status() const { return driver_as<ElectionDriver>().status(); }

const std::string& ElectorControl::identity() const { return driver_as<ElectionDriver>().names().identity; }

}  // namespace leasehold
