#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/shard_group.hpp>

#include "recipes/jobs/key_ledger.hpp"
#include "recipes/jobs/tick_note.hpp"
#include "recipes/report/recipe_leases.hpp"
#include "recipes/report/recipe_names.hpp"
#include "support/logging.hpp"

#include <algorithm>
#include <thread>

namespace leasehold {
namespace detail {
namespace {

/// How long the last holder of `lease` may lead without another write (rules 8, 9 and 37).
core::Duration time_to_wait_out(const core::Record& lease) {
  if (core::detail::rides_out(lease) && lease.mark->ride_out->deputies.empty()) {
    return lease.mark->ride_out->lease_duration;
  }
  const core::Duration marked = has_live_mark(lease) ? lease.mark->duration : core::Duration{};
  if (lease.spec.holder.empty()) {
    return marked;
  }
  return std::max(marked, lease.spec.duration ? *lease.spec.duration : Timings{}.lease_duration);
}

/// One recipe that is to be changed once nobody can be holding it.
class Retirement {
 public:
  Retirement(const StoreSource& source, std::string name, const DeleteOptions& options)
      : store{source, options.logger, std::chrono::seconds{10}}, name_{std::move(name)}, options_{options} {
    leases = read_recipe(store, name_);
    if (leases.empty()) {
      refuse("there is no recipe or Lease " + quote(name_) + ". Check its name, and where it is kept.");
    }
    const auto [recipe, kind] = recipe_of(leases.begin()->first, leases.begin()->second);
    if (kind == RecipeReport::Kind::other) {
      refuse("the Lease " + quote(name_) + " has never been leasehold's, so it is left alone.");
    }
    if (recipe != name_) {
      refuse("the Lease " + quote(name_) + " is only a part of " + quote(recipe) + ". Give that name.");
    }
  }

  /// Leaves `leases` as they were last seen.
  void await_silence() {
    const core::Duration wait = options_.force ? core::Duration{} : longest_wait();
    const core::Instant until = store.clock().elapsed() + wait;
    if (wait > options_.timeout) {
      refuse("a holder of " + quote(name_) + " may be alive, and it would take " + format_duration(wait) +
             " to be sure that it is not. Stop the replicas, and give a longer timeout.");
    }
    if (wait > core::Duration{}) {
      log(options_.logger, LogLevel::warning,
          "watching " + quote(name_) + " for up to " + format_duration(wait) +
              ", to make sure that no holder is alive");
    }
    for (bool waits = wait > core::Duration{}; waits;) {
      std::this_thread::sleep_for(
          std::min<core::Duration>(until - store.clock().elapsed(), std::chrono::milliseconds{500}));
      waits = store.clock().elapsed() < until;
      look_again();
    }
  }

  [[noreturn]] void refuse_as_in_use(const std::string& holder) const {
    refuse(quote(name_) + " is in use" + (holder.empty() ? "" : ", by " + quote(holder)) +
           ". Stop its replicas first.");
  }

  [[noreturn]] static void refuse(const std::string& why) { throw Error{Errc::rejected, why}; }

  BlockingStore store;
  Leases leases;

 private:
  [[nodiscard]] core::Duration longest_wait() const {
    core::Duration longest{};
    for (const auto& [name, lease] : leases) {
      longest = std::max(longest, time_to_wait_out(lease));
      for (const auto& member : read_shard_group(name, lease).value_or(ShardGroup{}).members) {
        // Rule 30: a session whose Lease is missing lasts as long as the table says.
        longest = std::max<core::Duration>(longest, leases.contains(member.lease) ? core::Duration{} : member.duration);
      }
    }
    return longest;
  }

  void look_again() {
    Leases present = read_recipe(store, name_);
    for (const auto& [name, lease] : present) {
      const auto before = leases.find(name);
      if (before == leases.end() || before->second.uid != lease.uid || before->second.spec != lease.spec ||
          (core::kind_of(lease) == core::LeaseKind::table && before->second.notes != lease.notes)) {
        refuse_as_in_use(lease.spec.holder);
      }
    }
    leases = std::move(present);
  }

  std::string name_;
  const DeleteOptions& options_;
};

}  // namespace
}  // namespace detail

std::vector<std::string> delete_recipe(const StoreSource& store, const std::string& name,
                                       const DeleteOptions& options) {
  detail::Retirement recipe{store, name, options};
  recipe.await_silence();
  std::vector<std::string> deleted;
  // A table sorts before its sessions, and its deletion fails if a member has joined.
  for (auto [each, lease] : recipe.leases) {
    while (!recipe.store.erase(each, lease)) {
      const auto newer = options.force ? recipe.store.read(each) : std::nullopt;
      newer && newer->uid == lease.uid ? void(lease = *newer) : recipe.refuse_as_in_use({});
    }
    deleted.push_back(each);
  }
  return deleted;
}

void forget_key(const StoreSource& store, const std::string& name, const std::string& key,
                const DeleteOptions& options) {
  detail::Retirement job{store, name, options};
  const auto without_key = [&](core::Record lease) {
    const bool is_tick = key == core::detail::tick_note && lease.notes.erase(key) > 0;
    if (!is_tick && !core::detail::forget_done_key(lease, key)) {
      detail::Retirement::refuse(quote(name) + " has no key " + quote(key) + " that is done. leasehold status --name " +
                                 name + " shows them.");
    }
    return lease;
  };
  const auto lease = [&] { return job.leases.contains(name) ? job.leases.at(name) : core::Record{}; };
  without_key(lease());
  // A tick that is still to come keeps every replica with a right clock from running anything.
  const auto last = key == core::detail::tick_note ? core::detail::done_tick(lease()) : std::nullopt;
  const bool is_harmless = last && last->tick > job.store.clock().wall();
  if (!is_harmless) {
    job.await_silence();
  }
  while (!job.store.write(name, without_key(lease()))) {
    options.force || is_harmless ? void(job.leases = read_recipe(job.store, name)) : job.refuse_as_in_use({});
  }
}

}  // namespace leasehold
