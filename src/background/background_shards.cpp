#include <leasehold/background_shards.hpp>

#include "background/background.hpp"
#include "background/stop_signals.hpp"
#include "drivers/shards_driver.hpp"

#include <set>
#include <utility>

namespace leasehold {
namespace {

/// Callbacks for the election's thread, which only pass each call on to the callbacks' own.
ShardCallbacks relay_shard_callbacks(detail::Background& background, ShardCallbacks callbacks) {
  struct Relay {
    ShardCallbacks given;
    /// Only the callbacks' thread touches it. A term that was over before its turn came is not told of at all.
    std::set<Shard> told_started{};
  };
  const auto relay = std::make_shared<Relay>(Relay{std::move(callbacks)});
  ShardCallbacks relays;
  if (relay->given.on_started) {
    relays.on_started = [&background, relay](Shard shard, const Term& term) {
      const auto tell = [relay, shard, term] {
        if (term.valid()) {
          relay->told_started.insert(shard);
          relay->given.on_started(shard, term);
        }
      };
      background.dispatch({tell, background.driver<detail::ShardsDriver>().term_of(shard)->hold()});
    };
  }
  if (relay->given.on_stopped) {
    relays.on_stopped = [&background, relay](Shard shard, StopReason reason) {
      const auto term = background.driver<detail::ShardsDriver>().term_of(shard);
      const auto tell = [relay, shard, reason, term] {
        term->signal_stop();  // In case its turn has not come yet, since on_stopped may wait for what it stops.
        if (relay->told_started.erase(shard) > 0 || !relay->given.on_started) {
          relay->given.on_stopped(shard, reason);
        }
      };
      background.dispatch({tell, term->hold(), detail::Driver::Aftermath::leave_to_expire});
    };
  }
  return relays;
}

std::shared_ptr<detail::Background> prepare_shards(const StoreSource& store, const std::string& group,
                                                   ShardOptions options, ShardCallbacks callbacks) {
  auto background = std::make_shared<detail::Background>(options.logger, options.timings);
  options.logger = background->logger();
  auto driver = detail::ShardsDriver::make(background->open(store), group, options,
                                           relay_shard_callbacks(*background, std::move(callbacks)));
  driver->signal_stops_with(
      std::bind_front(&detail::StopSignals::signal, std::make_shared<detail::StopSignals>(*background)));
  background->adopt_other(std::move(driver));
  return background;
}

}  // namespace

BackgroundShards::BackgroundShards(const StoreSource& store, const std::string& group, const ShardOptions& options,
                                   ShardCallbacks callbacks)
    : BackgroundShards{prepare_shards(store, group, options, std::move(callbacks))} {}

// The driver must not outlive its execution context, so the base shares the ownership of both.
BackgroundShards::BackgroundShards(std::shared_ptr<detail::Background> background)
    : ShardsControl{{background, &background->driver<detail::ShardsDriver>()}}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundShards::~BackgroundShards() { background_->shut_down(); }

void BackgroundShards::wait() const { background_->wait(); }

}  // namespace leasehold
