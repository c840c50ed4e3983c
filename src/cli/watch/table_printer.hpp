#pragma once

#include <leasehold/shard_group.hpp>

#include "common/event_printer.hpp"
#include "common/output.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::cli {

/// Tells of each change in who is in a group, or owns its shards.
class TablePrinter {
 public:
  explicit TablePrinter(EventPrinter& events) : events_{events} {}

  void see(const std::string& name, const std::optional<core::Record>& lease) {
    const auto table = lease ? read_shard_group(name, *lease) : std::nullopt;
    const auto before = tables_.extract(name);
    if (table) {
      tables_[name] = *table;
    }
    if (table || before) {
      tell(name, before ? before.mapped() : table.value_or(ShardGroup{}), table.value_or(ShardGroup{}), !before);
    }
  }

 private:
  static std::vector<std::string> missing_from(const ShardGroup& table, const ShardGroup& other) {
    std::vector<std::string> identities;
    for (const ShardGroup::Member& member : other.members) {
      if (std::ranges::count(table.members, member.lease, &ShardGroup::Member::lease) == 0) {
        identities.push_back(member.identity);
      }
    }
    return identities;
  }

  /// Those that have another owner than before, and not none.
  static std::size_t moved_between(const ShardGroup& before, const ShardGroup& after) {
    std::size_t moved = 0;
    for (const ShardGroup::Member& member : after.members) {
      const auto old = std::ranges::find(before.members, member.lease, &ShardGroup::Member::lease);
      moved += static_cast<std::size_t>(std::ranges::count_if(member.owned, [&](Shard shard) {
        return old == before.members.end() || !std::ranges::binary_search(old->owned, shard);
      }));
    }
    return moved;
  }

  void tell(const std::string& name, const ShardGroup& before, const ShardGroup& after, bool is_first) {
    const auto joined = missing_from(before, after);
    const auto left = missing_from(after, before);
    const std::size_t moved = moved_between(before, after);
    if (!is_first && joined.empty() && left.empty() && moved == 0 && before.unowned == after.unowned &&
        before.count == after.count) {
      return;
    }
    std::string sentence = shown(name) + ": ";
    std::ranges::for_each(joined, [&](const auto& identity) { sentence += shown(identity) + " has joined; "; });
    std::ranges::for_each(left, [&](const auto& identity) { sentence += shown(identity) + " has gone; "; });
    sentence += moved == 0 ? "" : std::to_string(moved) + (moved == 1 ? " shard has" : " shards have") + " moved; ";
    sentence += after.count == 0
                    ? "its table is gone, or cannot be read"
                    : "the table gives " + std::to_string(after.count - after.unowned.size()) + " of " +
                          std::to_string(after.count) + " shards to " + std::to_string(after.members.size()) +
                          (after.members.size() == 1 ? " member" : " members");
    events_.print({{"event", "shards"},
                   {"lease", name},
                   {"count", after.count},
                   {"unowned", after.unowned.size()},
                   {"members", after.members.size()},
                   {"joined", joined},
                   {"left", left},
                   {"moved", moved}},
                  sentence);
  }

  EventPrinter& events_;
  std::map<std::string, ShardGroup> tables_;
};

}  // namespace leasehold::cli
