#include <leasehold/semaphore.hpp>

#include "drivers/semaphore_driver.hpp"

namespace leasehold {

Semaphore::Semaphore(const std::shared_ptr<Store>& store, const std::string& name, std::size_t slots,
                     const SlotCallbacks& callbacks, const Options& options)
    : SemaphoreControl{std::make_shared<detail::SemaphoreDriver>(detail::required(store), name, slots,
                                                                 detail::callbacks_by_slot(callbacks), options)} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Semaphore::~Semaphore() { driver()->abandon(); }

boost::asio::any_io_executor Semaphore::get_executor() const { return driver()->executor(); }

std::shared_ptr<detail::Driver> Semaphore::runnable() const { return driver(); }

}  // namespace leasehold
