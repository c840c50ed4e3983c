#include <leasehold/background_semaphore.hpp>

#include "background/background.hpp"
#include "background/relayed_callbacks.hpp"
#include "drivers/semaphore_driver.hpp"

#include <utility>

namespace leasehold {
namespace {

using detail::Background;
using detail::SemaphoreDriver;

std::shared_ptr<Background> prepare_semaphore(const StoreSource& store, const std::string& name, std::size_t slots,
                                              const SlotCallbacks& callbacks, Options options) {
  auto background = std::make_shared<Background>(options.logger, options.timings);
  options.logger = background->logger();
  const auto relayed_for = [&owner = *background, given = detail::callbacks_by_slot(callbacks)](std::size_t index) {
    const auto election = [&owner, index]() -> auto& { return owner.driver<SemaphoreDriver>().election(index); };
    return relayed(owner, election, given(index));
  };
  auto driver = std::make_shared<SemaphoreDriver>(*background->open(store), name, slots, relayed_for, options);
  for (std::size_t index = 0; index < slots; ++index) {
    driver->election(index).signal_stops_with(std::bind_front(&Background::signal_stop, background.get()));
  }
  background->adopt_other(std::move(driver));
  return background;
}

std::optional<Slot> usable_slot(Background& background, const std::stop_token& stop, std::chrono::nanoseconds timeout) {
  std::optional<Slot> usable;
  const auto found = [&] {
    const auto slot = background.driver<SemaphoreDriver>().slot();
    usable = slot && !slot->term.stop_token().stop_requested() ? slot : std::nullopt;
    return usable.has_value();
  };
  background.wait_until(found, stop, timeout);
  return stop.stop_requested() ? std::nullopt : usable;
}

}  // namespace

BackgroundSemaphore::BackgroundSemaphore(const StoreSource& store, const std::string& name, std::size_t slots,
                                         const SlotCallbacks& callbacks, const Options& options)
    : BackgroundSemaphore{prepare_semaphore(store, name, slots, callbacks, options)} {}

// The elections must not outlive their execution context, so the base shares the ownership of both.
BackgroundSemaphore::BackgroundSemaphore(std::shared_ptr<Background> background)
    : SemaphoreControl{{background, &background->driver<SemaphoreDriver>()}}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundSemaphore::~BackgroundSemaphore() { background_->shut_down(); }

std::optional<Slot> BackgroundSemaphore::wait_for_slot(const std::stop_token& stop) const {
  return usable_slot(*background_, stop, std::chrono::nanoseconds::max());
}

std::optional<Slot> BackgroundSemaphore::wait_for_slot(std::chrono::nanoseconds timeout) const {
  return usable_slot(*background_, {}, timeout);
}

void BackgroundSemaphore::wait() const { background_->wait(); }

}  // namespace leasehold
