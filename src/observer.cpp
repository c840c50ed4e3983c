#include <leasehold/observer.hpp>

#include "campaign.hpp"

namespace leasehold {

Observer::Observer(std::unique_ptr<Lock> lock, Callback on_change, const ObserverOptions& options)
    : campaign_{std::make_shared<detail::Campaign>(std::move(lock), std::move(on_change), options)} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Observer::~Observer() { campaign_->abandon(); }

void Observer::stop() { campaign_->stop(); }

Leader Observer::leader() const { return campaign_->leader(); }

std::string Observer::diagnostic() const { return campaign_->diagnostic(); }

std::shared_ptr<detail::Runner> Observer::runner() const { return campaign_; }

}  // namespace leasehold
