#include <leasehold/background_semaphore.hpp>

#include "recipes/semaphore/semaphore_driver.hpp"
#include "runtime/background.hpp"

#include <utility>

namespace leasehold {
namespace {

using detail::Background;
using detail::SemaphoreDriver;

std::shared_ptr<Background> prepare_semaphore(const StoreSource& store, const std::string& name, std::size_t slots,
                                              const SlotCallbacks& callbacks, Options options) {
  auto background = std::make_shared<Background>(options.logger, options.timings);
  options.logger = background->logger();
  background->adopt(std::make_shared<SemaphoreDriver>(*background->open(store), name, slots, callbacks, options));
  return background;
}

std::optional<Slot> usable_slot(Background& background, const std::stop_token& stop, std::chrono::nanoseconds timeout) {
  const auto& semaphore = static_cast<const SemaphoreDriver&>(*background.driver());
  std::optional<Slot> slot;
  const auto found = [&] { return (slot = semaphore.slot()) && slot->term == semaphore.next_term(0, {}); };
  return background.wait_until(found, stop, timeout) ? slot : std::nullopt;
}

}  // namespace

BackgroundSemaphore::BackgroundSemaphore(const StoreSource& store, const std::string& name, std::size_t slots,
                                         const SlotCallbacks& callbacks, const Options& options)
    : BackgroundSemaphore{prepare_semaphore(store, name, slots, callbacks, options)} {}

BackgroundSemaphore::BackgroundSemaphore(std::shared_ptr<Background> background)
    : SemaphoreControl{background->driver()}, background_{std::move(background)} {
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
