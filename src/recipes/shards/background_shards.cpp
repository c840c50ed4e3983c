#include <leasehold/background_shards.hpp>

#include "recipes/shards/shards_driver.hpp"
#include "runtime/background.hpp"

#include <utility>

namespace leasehold {
namespace {

std::shared_ptr<detail::Background> prepare_shards(const StoreSource& store, const std::string& group,
                                                   ShardOptions options, ShardCallbacks callbacks) {
  auto background = std::make_shared<detail::Background>(options.logger, options.timings);
  options.logger = background->logger();
  background->adopt(detail::ShardsDriver::make(background->open(store), group, options, std::move(callbacks)));
  return background;
}

}  // namespace

BackgroundShards::BackgroundShards(const StoreSource& store, const std::string& group, const ShardOptions& options,
                                   ShardCallbacks callbacks)
    : BackgroundShards{prepare_shards(store, group, options, std::move(callbacks))} {}

BackgroundShards::BackgroundShards(std::shared_ptr<detail::Background> background)
    : ShardsControl{background->driver()}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundShards::~BackgroundShards() { background_->shut_down(); }

std::optional<Term> BackgroundShards::wait_for_term(Shard shard, const std::stop_token& stop) const {
  return background_->wait_for_term(existing(shard), {}, stop);
}

std::optional<Term> BackgroundShards::wait_for_term(Shard shard, std::chrono::nanoseconds timeout) const {
  return background_->wait_for_term(existing(shard), {}, {}, timeout);
}

void BackgroundShards::run_for_each(std::function<void(Shard, Term)> work) {
  detail::ShardsDriver::require_work(work != nullptr);
  auto& member = driver_as<detail::ShardsDriver>();
  const auto shared = std::make_shared<const decltype(work)>(std::move(work));
  // Both outlive the driver's calls, and each thread keeps them alive.
  member.add_worker([&member, &background = *background_, shared](Shard shard, const Term& term) {
    const auto attempt = [&member, shard, term](const auto& code) {
      try {
        code();
      } catch (...) {
        member.work_threw(shard, term, std::current_exception());
      }
    };
    if (const auto guard = term.keep()) {
      attempt([&] {
        background.add_passing_thread(
            [attempt, shared, shard, term, guard] { attempt([&] { (*shared)(shard, term); }); });
      });
    }
  });
}

void BackgroundShards::wait() const { background_->wait(); }

}  // namespace leasehold
