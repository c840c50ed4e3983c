#include <leasehold/shards.hpp>

#include "drivers/shards_driver.hpp"

#include <utility>

namespace leasehold {

Shards::Shards(std::shared_ptr<Store> store, const std::string& group, const ShardOptions& options,
               ShardCallbacks callbacks)
    : ShardsControl{detail::ShardsDriver::make(std::move(store), group, options, std::move(callbacks))} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Shards::~Shards() { driver()->abandon(); }

boost::asio::any_io_executor Shards::get_executor() const { return driver()->executor(); }

std::shared_ptr<detail::Driver> Shards::runnable() const { return driver(); }

}  // namespace leasehold
