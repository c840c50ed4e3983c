#include <leasehold/background_observer.hpp>

#include "recipes/election/election_driver.hpp"
#include "runtime/background.hpp"

#include <utility>

namespace leasehold {

BackgroundObserver::BackgroundObserver(const LockSource& lease, Callback on_change, const ObserverOptions& options)
    : background_{std::make_shared<detail::Background>(options.logger, options.timings)} {
  background_->adopt(std::make_shared<detail::ElectionDriver>(background_->open(lease), std::move(on_change),
                                                              ObserverOptions{options.timings, background_->logger()}));
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundObserver::~BackgroundObserver() { background_->shut_down(); }

Leader BackgroundObserver::leader() const {
  return static_cast<detail::ElectionDriver&>(*background_->driver()).leader();
}

std::string BackgroundObserver::diagnostic() const { return background_->driver()->diagnostic(); }

Leader BackgroundObserver::wait_for_leader(std::chrono::nanoseconds timeout) const {
  Leader found;
  background_->wait_until([&] { return !(found = leader()).identity.empty(); }, {}, timeout);
  return found;
}

}  // namespace leasehold
