#include <leasehold/elector_control.hpp>

#include "campaign.hpp"

namespace leasehold {

void ElectorControl::stop() { campaign_->stop(); }

void ElectorControl::step_down(std::string heir) {
  if (!heir.empty()) {
    core::validate_identity(heir);
  }
  campaign_->tell(
      [heir = std::move(heir)](core::Election& election, core::Now now) { return election.step_down(now, heir); });
}

void ElectorControl::withdraw() { campaign_->set_withdrawn(true); }

void ElectorControl::rejoin() { campaign_->set_withdrawn(false); }

void ElectorControl::set_priority(std::int32_t priority) {
  core::validate_priority(priority);
  campaign_->tell([priority](core::Election& election, core::Now now) { return election.set_priority(now, priority); });
}

void ElectorControl::publish(std::string value) {
  core::validate_value(value);
  campaign_->tell(
      [value = std::move(value)](core::Election& election, core::Now now) { return election.publish(now, value); });
}

Term ElectorControl::term() const { return campaign_->term(); }

Leader ElectorControl::leader() const { return campaign_->leader(); }

Status ElectorControl::status() const { return campaign_->status(); }

std::string ElectorControl::diagnostic() const { return campaign_->diagnostic(); }

const std::string& ElectorControl::identity() const { return campaign_->names().identity; }

}  // namespace leasehold
