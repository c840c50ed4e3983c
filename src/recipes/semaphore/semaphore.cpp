#include <leasehold/semaphore.hpp>

#include "recipes/semaphore/semaphore_driver.hpp"
#include "runtime/await_term.hpp"

namespace leasehold {

Semaphore::Semaphore(const std::shared_ptr<Store>& store, const std::string& name, std::size_t slots,
                     const SlotCallbacks& callbacks, const Options& options)
    : Runnable{std::make_shared<detail::SemaphoreDriver>(detail::required(store), name, slots, callbacks, options)} {}

void Semaphore::set_hooks(std::size_t index, ElectionHooks hooks) {
  driver_as<detail::SemaphoreDriver>().election(index).set_hooks(std::move(hooks));
}

void Semaphore::await_slot(const std::shared_ptr<detail::Driver>& driver, const Term& previous,
                           boost::asio::any_completion_handler<void(boost::system::error_code, Slot)> handler) {
  const auto* semaphore = static_cast<const detail::SemaphoreDriver*>(driver.get());
  detail::await_term_as(driver, 0, previous, std::move(handler),
                        [semaphore](const Term& term) { return semaphore->slot_of(term); });
}

}  // namespace leasehold
