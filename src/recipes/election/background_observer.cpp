#include <leasehold/background_observer.hpp>

#include "recipes/election/election_driver.hpp"
#include "runtime/background.hpp"

#include <utility>

namespace leasehold {

namespace {

std::shared_ptr<detail::Background> prepare_observer(const LockSource& lease, BackgroundObserver::Callback on_change,
                                                     ObserverOptions options) {
  auto background = std::make_shared<detail::Background>(options.logger, options.timings);
  options.logger = background->logger();
  background->adopt(std::make_shared<detail::ElectionDriver>(background->open(lease), std::move(on_change), options));
  return background;
}

}  // namespace

BackgroundObserver::BackgroundObserver(const LockSource& lease, Callback on_change, const ObserverOptions& options)
    : BackgroundObserver{prepare_observer(lease, std::move(on_change), options)} {}

BackgroundObserver::BackgroundObserver(std::shared_ptr<detail::Background> background)
    : RunControl{background->driver()}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundObserver::~BackgroundObserver() { background_->shut_down(); }

Leader BackgroundObserver::leader() const { return driver_as<detail::ElectionDriver>().leader(); }

Leader BackgroundObserver::wait_for_leader(std::chrono::nanoseconds timeout) const {
  Leader found;
  background_->wait_until([&] { return !(found = leader()).identity.empty(); }, {}, timeout);
  return found;
}

}  // namespace leasehold
