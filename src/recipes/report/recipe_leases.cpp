#include "recipes/report/recipe_leases.hpp"

#include <leasehold/shard_group.hpp>

#include "recipes/report/recipe_names.hpp"
#include "stores/common/names.hpp"

#include <exception>

namespace leasehold {
namespace detail {
namespace {

/// For a Lease that may not be there. A Role that is limited to some names forbids the others, and a name may be too
/// long to have a suffix.
template <class Look>
void unless_out_of_reach(const Look& look) try {
  look();
} catch (const Error& error) {
  if (error.code() != Errc::forbidden && error.code() != Errc::invalid_name) {
    throw;
  }
}

void add_lease(BlockingStore& store, const std::string& name, core::LeaseKind kind, Leases& found) {
  if (auto lease = store.read(name); lease && core::kind_of(*lease) == kind) {
    found[name] = std::move(*lease);
  }
}

/// A slot has no Lease until it is first taken, and the count may have been higher once, so all are tried.
void add_slots(BlockingStore& store, const std::string& name, Leases& found) {
  for (std::size_t index = 0; index < most_slots; ++index) {
    unless_out_of_reach([&] { add_lease(store, slot_lease_name(name, index), core::LeaseKind::slot, found); });
  }
}

/// A list also finds those that are in no table. It may be forbidden, and misses one that has lost its label.
void add_sessions(BlockingStore& store, const std::string& group, Leases& found) {
  unless_out_of_reach([&] {
    for (auto& [name, lease] :
         is_label_value(group) ? store.list(core::detail::group_label + ("=" + group)) : Leases{}) {
      if (recipe_of(name, lease) == std::pair{group, RecipeReport::Kind::shards}) {
        found.try_emplace(name, std::move(lease));
      }
    }
  });
  const auto table = found.contains(group) ? read_shard_group(group, found.at(group)) : std::nullopt;
  for (const auto& member : table.value_or(ShardGroup{}).members) {
    if (!found.contains(member.lease)) {
      add_lease(store, member.lease, core::LeaseKind::session, found);
    }
  }
}

}  // namespace

Leases read_recipe(BlockingStore& store, const std::string& name) {
  using Kind = RecipeReport::Kind;
  Leases found;
  std::exception_ptr refusal;
  try {
    if (auto lease = store.read(name)) {
      found[name] = std::move(*lease);
    }
  } catch (const Error& error) {
    refusal = std::current_exception();
    if (error.code() != Errc::forbidden) {
      throw;
    }
  }
  if (found.empty()) {
    add_slots(store, name, found);
    found.empty() ? add_sessions(store, name, found) : void();
  } else if (const auto [recipe, kind] = recipe_of(name, found.at(name)); kind == Kind::semaphore) {
    add_slots(store, recipe, found);
  } else if (kind == Kind::shards) {
    recipe != name ? add_lease(store, recipe, core::LeaseKind::table, found) : void();
    add_sessions(store, recipe, found);
  }
  if (found.empty() && refusal) {
    std::rethrow_exception(refusal);
  }
  return found;
}

}  // namespace detail

Leases read_leases(const StoreSource& store, const ReportOptions& options) {
  detail::BlockingStore blocking{store, options.logger, options.timeout};
  return options.name.empty() ? blocking.list({}) : read_recipe(blocking, options.name);
}

std::vector<RecipeReport> read_report(const StoreSource& store, const ReportOptions& options) {
  detail::BlockingStore blocking{store, options.logger, options.timeout};
  const Leases leases = options.name.empty() ? blocking.list({}) : read_recipe(blocking, options.name);
  return report_on(leases, blocking.clock().wall());
}

}  // namespace leasehold
