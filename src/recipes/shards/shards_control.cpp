#include <leasehold/shards_control.hpp>

#include "recipes/shards/shards_driver.hpp"

namespace leasehold {

using detail::ShardsDriver;

Shard ShardsControl::shard_for(std::string_view key) const {
  return leasehold::shard_for(key, driver_as<ShardsDriver>().count());
}

Shard ShardsControl::existing(Shard shard) const {
  if (const auto count = driver_as<ShardsDriver>().count(); shard >= count) {
    throw Error{Errc::invalid_options, "there is no shard " + std::to_string(shard) +
                                           " to wait for. They go from 0 to " + std::to_string(count - 1) + "."};
  }
  return shard;
}

// In a forked child, the state's lock may be held for ever.

std::optional<Term> ShardsControl::term(Shard shard) const {
  const Term term{driver()->inherited() ? nullptr : driver_as<ShardsDriver>().state().term(shard)};
  return term.valid() ? std::optional{term} : std::nullopt;
}

std::optional<ShardOwner> ShardsControl::owner(Shard shard) const {
  return driver()->inherited() ? std::nullopt : driver_as<ShardsDriver>().state().owner(shard);
}

ShardsStatus ShardsControl::status() const { return driver_as<ShardsDriver>().status(); }

void ShardsControl::give_up(Shard shard) { driver_as<ShardsDriver>().give_up(shard); }

void ShardsControl::withdraw() { driver_as<ShardsDriver>().set_withdrawn(true); }

void ShardsControl::rejoin() { driver_as<ShardsDriver>().set_withdrawn(false); }

void ShardsControl::publish(std::string value) {
  core::validate_value(value);
  driver_as<ShardsDriver>().publish(std::move(value));
}

const std::string& ShardsControl::identity() const { return driver()->names().identity; }

}  // namespace leasehold
