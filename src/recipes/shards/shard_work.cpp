#include <leasehold/shards.hpp>

#include "recipes/shards/shards_driver.hpp"

#include <utility>

namespace leasehold {
namespace {

/// The coroutine of a lambda refers to the lambda's captures, so this keeps `work` alive.
boost::asio::awaitable<void> work_on(std::shared_ptr<const Shards::Work> work, Shard shard, Term term) {
  co_await (*work)(shard, std::move(term));
}

}  // namespace

void Shards::run_for_each(const boost::asio::any_io_executor& executor, Work work, OnStop on_stop) {
  detail::ShardsDriver::require_work(work != nullptr);
  auto& member = driver_as<detail::ShardsDriver>();
  member.add_worker([&member, weak = member.weak_from_this(), executor, on_stop,
                     work = std::make_shared<const Work>(std::move(work))](Shard shard, const Term& term) {
    async_while_leading(executor, term, work_on(work, shard, term), on_stop,
                        [&member, weak, shard, term](const std::exception_ptr& failure, bool) {
                          if (const auto alive = weak.lock(); alive && failure) {
                            member.work_threw(shard, term, failure);
                          }
                        });
  });
}

}  // namespace leasehold
