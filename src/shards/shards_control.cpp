#include <leasehold/shards_control.hpp>

#include "drivers/shards_driver.hpp"

#include <utility>

namespace leasehold {

ShardsControl::ShardsControl(std::shared_ptr<detail::ShardsDriver> driver) : driver_{std::move(driver)} {}

ShardsControl::~ShardsControl() = default;

Shard ShardsControl::shard_for(std::string_view key) const { return leasehold::shard_for(key, driver_->count()); }

// In a forked child, the state's lock may be held for ever.

std::optional<Term> ShardsControl::term(Shard shard) const {
  const Term term{driver_->inherited() ? nullptr : driver_->state().term(shard)};
  return term.valid() ? std::optional{term} : std::nullopt;
}

std::optional<ShardOwner> ShardsControl::owner(Shard shard) const {
  return driver_->inherited() ? std::nullopt : driver_->state().owner(shard);
}

ShardsStatus ShardsControl::status() const { return driver_->status(); }

void ShardsControl::stop() { driver_->stop(); }

const std::string& ShardsControl::identity() const { return driver_->names().identity; }

std::string ShardsControl::diagnostic() const { return driver_->diagnostic(); }

}  // namespace leasehold
