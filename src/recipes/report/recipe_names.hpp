#pragma once

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/report.hpp>
#include <leasehold/semaphore_control.hpp>

#include "recipes/shards/table_codec.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

namespace leasehold::detail {

/// Which recipe a Lease is part of. A name that fits no pattern stands for itself.
inline std::pair<std::string, RecipeReport::Kind> recipe_of(const std::string& name, const core::Record& lease) {
  using Kind = RecipeReport::Kind;
  switch (core::kind_of(lease)) {
    case core::LeaseKind::election: return {name, Kind::election};
    case core::LeaseKind::schedule: return {name, Kind::schedule};
    case core::LeaseKind::job: return {name, Kind::job};
    case core::LeaseKind::heartbeat: return {name, Kind::heartbeat};
    case core::LeaseKind::table: return {name, Kind::shards};
    case core::LeaseKind::slot: return {name.substr(0, name.rfind("-slot-")), Kind::semaphore};
    case core::LeaseKind::session: {
      const std::string group = name.substr(0, name.rfind('-'));
      return {core::detail::session_named(group, name) != 0 ? group : name, Kind::shards};
    }
    case core::LeaseKind::unknown: break;
  }
  // Before 0.3.0, a first term stated no kind.
  return {name, has_live_mark(lease) ? Kind::election : Kind::other};
}

/// The number of slots that a slot's Lease states, or 0.
inline std::uint32_t slots_stated_in(const core::Record& lease) {
  const auto note = lease.notes.find(core::detail::slots_note);
  const auto count = note == lease.notes.end() ? std::nullopt : parse_integer<std::uint32_t>(note->second);
  return std::min<std::uint32_t>(count.value_or(0), most_slots);
}

}  // namespace leasehold::detail
