#pragma once

#include <leasehold/shard_group.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"

#include <list>
#include <map>
#include <set>
#include <vector>

namespace test::sandboxed {

using leasehold::Shard;
using leasehold::StopReason;
using leasehold::Term;
using Shares = std::multiset<std::uint32_t>;

/// Members in virtual time. It records any term that starts while another on its shard is valid, or has no higher
/// token.
class Group {
 public:
  explicit Group(std::uint32_t count) : count_{count} {}

  leasehold::Shards& join(const std::string& identity, leasehold::ShardOptions options = {}) {
    options.count = options.count == 0 ? count_ : options.count;
    options.identity = identity;
    options.value = options.value.empty() ? "at-" + identity : options.value;
    options.logger.hook = [this](const leasehold::LogEntry& entry) { log += std::string{entry.message} + "\n"; };
    const auto on_started = [this, identity](Shard shard, const Term& term) {
      owners_[shard] = identity;
      const Term last = std::exchange(terms_[shard], term);
      violations_ += last.valid() || last.token() >= term.token() ? 1 : 0;
      ++starts;
    };
    const auto on_stopped = [this](Shard, StopReason reason) { ++stops[reason]; };
    auto& member = members_.emplace_back(sandbox.open(identity), "orders", options,
                                         leasehold::ShardCallbacks{on_started, on_stopped});
    member.async_run([this](const auto&) { ++finished; });
    sandbox.advance(between_joins);
    return member;
  }

  /// Starts `size` members together, and waits until the group counts as settled.
  std::vector<leasehold::Shards*> settle(std::size_t size) {
    std::vector<leasehold::Shards*> joined;
    while (joined.size() < size) {
      joined.push_back(&join("old-" + std::to_string(joined.size())));
    }
    sandbox.advance(5s);
    starts = 0;
    stops.clear();
    return joined;
  }

  /// Of the members that own anything.
  [[nodiscard]] Shares shares() const {
    CHECK(violations_ == 0);
    Shares found;
    for (const auto& member : members_) {
      found.insert(member.status().owned);
    }
    found.erase(0);
    return found;
  }

  [[nodiscard]] std::uint32_t draining() const {
    std::uint32_t total = 0;
    for (const auto& member : members_) {
      total += member.status().draining;
    }
    return total;
  }

  /// By shard: the identity of the member whose term is valid, or empty.
  [[nodiscard]] std::vector<std::string> owners() const {
    CHECK(violations_ == 0);
    std::vector<std::string> found(count_);
    for (const auto& [shard, term] : terms_) {
      found[shard] = term.valid() ? owners_.at(shard) : "";
    }
    return found;
  }

  [[nodiscard]] leasehold::ShardGroup table() {
    return leasehold::read_shard_group("orders", sandbox.store().get("orders").value()).value();
  }

  [[nodiscard]] leasehold::core::Version table_version() { return sandbox.store().get("orders")->version; }

  std::chrono::milliseconds between_joins{200};
  std::size_t starts = 0;
  std::map<StopReason, std::size_t> stops;
  int finished = 0;
  std::string log;

 private:
  std::uint32_t count_;
  std::map<Shard, Term> terms_;
  std::map<Shard, std::string> owners_;
  int violations_ = 0;

 public:
  // After all that the callbacks touch, and before the members.
  leasehold::testing::Sandbox sandbox;

 private:
  std::list<leasehold::Shards> members_;
};

}  // namespace test::sandboxed
