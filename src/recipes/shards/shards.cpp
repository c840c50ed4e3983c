#include <leasehold/shards.hpp>

#include "recipes/shards/shards_driver.hpp"

#include <utility>

namespace leasehold {

Shards::Shards(std::shared_ptr<Store> store, const std::string& group, const ShardOptions& options,
               ShardCallbacks callbacks)
    : Runnable{detail::ShardsDriver::make(std::move(store), group, options, std::move(callbacks))} {}

}  // namespace leasehold
