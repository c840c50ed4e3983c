#include <leasehold/background_observer.hpp>

#include "background/background.hpp"

#include <utility>

namespace leasehold {

BackgroundObserver::BackgroundObserver(const LockSource& lease, Callback on_change, const ObserverOptions& options)
    : background_{std::make_shared<detail::Background>(options.logger, options.timings)} {
  using Job = detail::Background::Job;
  const auto relay = [&background = *background_,
                      given = std::make_shared<const Callback>(std::move(on_change))](const Leader& leader) {
    background.dispatch(*given ? Job{[given, leader] { (*given)(leader); }} : Job{});
  };
  background_->adopt(std::make_shared<detail::ElectionDriver>(background_->open(lease), relay,
                                                              ObserverOptions{options.timings, background_->logger()}));
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundObserver::~BackgroundObserver() { background_->shut_down(); }

Leader BackgroundObserver::leader() const { return background_->driver().leader(); }

std::string BackgroundObserver::diagnostic() const { return background_->driver().diagnostic(); }

Leader BackgroundObserver::wait_for_leader(std::chrono::nanoseconds timeout) const {
  Leader found;
  background_->wait_until([&] { return !(found = leader()).identity.empty(); }, {}, timeout);
  return found;
}

}  // namespace leasehold
