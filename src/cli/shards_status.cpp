#include <leasehold/core/lease_kind.hpp>
#include <leasehold/shard_group.hpp>

#include "shards_report.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <vector>

namespace leasehold::cli {
namespace {

/// Such as "12: 0 1 2 3 4 5 6 7 ...", or "-" for none.
std::string some_of(std::size_t count, const std::vector<Shard>& named) {
  std::string text = count == 0 ? "-" : std::to_string(count) + ":";
  constexpr std::size_t most_listed = 8;
  const std::size_t listed = std::min(named.size(), most_listed);
  for (std::size_t index = 0; index < listed; ++index) {
    text += " " + std::to_string(named[index]);
  }
  return text + (count > listed ? " ..." : "");
}

}  // namespace

void add_group(const std::string& name, const core::Record& lease, Json& entry) {
  if (core::kind_of(lease) != core::LeaseKind::table) {
    return;
  }
  const auto table = read_shard_group(name, lease);
  if (!table) {
    entry["shards"] = {{"state", "unreadable"}};
    return;
  }
  Json members = Json::array();
  for (const ShardGroup::Member& member : table->members) {
    members.push_back({{"identity", member.identity},
                       {"value", member.value},
                       {"state", member.state},
                       {"shards", member.shards},
                       {"draining", member.draining},
                       {"draining_shards", member.draining_shards},
                       {"setbacks", member.setbacks}});
  }
  entry["shards"] = {{"state", table->open ? "open" : "closed"},
                     {"count", table->count},
                     {"members", members},
                     {"unowned_shards", table->unowned},
                     {"drained", table->drained}};
}

std::string describe_group(const std::string& name, const core::Record& lease) {
  if (core::kind_of(lease) != core::LeaseKind::table) {
    return {};
  }
  const auto table = read_shard_group(name, lease);
  if (!table) {
    return "\n" + shown(name) + " is a group of shards whose table cannot be read.\n";
  }
  std::ostringstream text;
  text << '\n' << shown(name) << " is a group of " << table->count << " shards.";
  text << (table->open ? "\n" : " Its table is new, and grants none until the sessions of the last one are over.\n");
  std::size_t width = std::string_view{"MEMBER"}.size();
  for (const ShardGroup::Member& member : table->members) {
    width = std::max(width, shown(member.identity).size());
  }
  const auto line = [&](std::string_view member, std::string_view state, std::string_view shards,
                        std::string_view draining) {
    text << std::left << std::setw(static_cast<int>(width) + 2) << member << std::setw(9) << state << std::setw(8)
         << shards << draining << '\n';
  };
  line("MEMBER", "STATE", "SHARDS", "DRAINING");
  for (const ShardGroup::Member& member : table->members) {
    line(shown(member.identity), member.state, std::to_string(member.shards),
         some_of(member.draining, member.draining_shards));
  }
  for (const ShardGroup::Member& member : table->members) {
    if (member.setbacks > 0 && member.state == "waiting") {
      text << shown(member.identity) << " is on probation, after " << member.setbacks
           << (member.setbacks == 1 ? " crash or failure\n" : " crashes or failures\n");
    }
  }
  for (const std::string& identity : table->drained) {
    text << shown(identity) << " is drained, until leasehold drain --undo\n";
  }
  if (!table->unowned.empty()) {
    text << painted(Colour::yellow, "unowned " + some_of(table->unowned.size(), table->unowned)) << '\n';
  }
  return text.str();
}

}  // namespace leasehold::cli
