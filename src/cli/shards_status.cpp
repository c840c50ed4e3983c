#include <leasehold/core/detail/shards/placement.hpp>
#include <leasehold/core/detail/shards/table_codec.hpp>

#include "cli/shards_report.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <vector>

namespace leasehold::cli {
namespace {

using core::detail::ShardTable;
using core::detail::TableMember;

std::vector<Shard> shards_at(const ShardTable& table, ShardTable::Place place) {
  std::vector<Shard> shards;
  for (Shard shard = 0; shard < table.count(); ++shard) {
    if (table.owners[shard] == place) {
      shards.push_back(shard);
    }
  }
  return shards;
}

/// All that a leaving member still has is draining. Of any other's drains, the table names only the first few slow
/// ones.
core::detail::SlowDrains drains_of(const ShardTable& table, const TableMember& member) {
  return is_staying(member) ? member.slow_drains
                            : core::detail::SlowDrains{member.shards, shards_at(table, table.place_of(member.session))};
}

std::string_view state_of(const TableMember& member) {
  return core::detail::table_text::states.at(static_cast<std::size_t>(member.state));
}

/// Such as "12: 0 1 2 3 4 5 6 7 ...", or "-" for none.
std::string some_of(std::size_t count, const std::vector<Shard>& named) {
  std::string text = count == 0 ? "-" : std::to_string(count) + ":";
  const std::size_t listed = std::min(named.size(), core::detail::SlowDrains::most_named);
  for (std::size_t index = 0; index < listed; ++index) {
    text += " " + std::to_string(named[index]);
  }
  return text + (count > listed ? " ..." : "");
}

}  // namespace

void add_group(const core::Record& lease, Json& entry) {
  if (core::detail::kind_of(lease) != core::detail::LeaseKind::table) {
    return;
  }
  const auto decoded = core::detail::decode_table(lease);
  const auto* table = std::get_if<ShardTable>(&decoded);
  if (table == nullptr) {
    entry["shards"] = {{"state", "unreadable"}};
    return;
  }
  Json members = Json::array();
  for (const TableMember& member : table->members) {
    const auto drains = drains_of(*table, member);
    members.push_back({{"identity", member.identity},
                       {"value", member.value},
                       {"state", state_of(member)},
                       {"shards", member.shards},
                       {"draining", drains.count},
                       {"draining_shards", drains.named}});
  }
  entry["shards"] = {{"state", table->open ? "open" : "closed"},
                     {"count", table->count()},
                     {"members", members},
                     {"unowned_shards", shards_at(*table, 0)}};
}

std::string describe_group(const std::string& name, const core::Record& lease) {
  if (core::detail::kind_of(lease) != core::detail::LeaseKind::table) {
    return {};
  }
  const auto decoded = core::detail::decode_table(lease);
  const auto* table = std::get_if<ShardTable>(&decoded);
  if (table == nullptr) {
    return "\n" + shown(name) + " is a group of shards whose table cannot be read.\n";
  }
  std::ostringstream text;
  text << '\n' << shown(name) << " is a group of " << table->count() << " shards.";
  text << (table->open ? "\n" : " Its table is new, and grants none until the sessions of the last one are over.\n");
  std::size_t width = std::string_view{"MEMBER"}.size();
  for (const TableMember& member : table->members) {
    width = std::max(width, shown(member.identity).size());
  }
  const auto line = [&](std::string_view member, std::string_view state, std::string_view shards,
                        std::string_view draining) {
    text << std::left << std::setw(static_cast<int>(width) + 2) << member << std::setw(9) << state << std::setw(8)
         << shards << draining << '\n';
  };
  line("MEMBER", "STATE", "SHARDS", "DRAINING");
  for (const TableMember& member : table->members) {
    const auto drains = drains_of(*table, member);
    line(shown(member.identity), state_of(member), std::to_string(member.shards), some_of(drains.count, drains.named));
  }
  if (table->unowned() > 0) {
    text << painted(Colour::yellow, "unowned " + some_of(table->unowned(), shards_at(*table, 0))) << '\n';
  }
  return text.str();
}

}  // namespace leasehold::cli
