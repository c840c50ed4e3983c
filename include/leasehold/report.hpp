#pragma once

// What `leasehold status` says and `leasehold delete` does, for a status page or a tool of your own.

#include <leasehold/core/printing.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/log.hpp>
#include <leasehold/schedule.hpp>
#include <leasehold/store_source.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace leasehold {

/// One recipe, as its Leases show it. All its texts are safe to print, except for the names in `holders` and `leases`.
struct RecipeReport {
  /// What it is.
  enum class Kind : std::uint8_t {
    election,   ///< One leader.
    semaphore,  ///< Up to `count` holders.
    shards,     ///< A group that shares out `count` shards.
    job,        ///< It runs once for each key.
    schedule,   ///< It runs once for each tick.
    heartbeat,  ///< One process says that it is alive.
    other,      ///< Another program's Lease, or one that has never been used.
  };

  /// Whether its work is being done.
  enum class State : std::uint8_t {
    ok,        ///< It is.
    idle,      ///< Nobody holds it, and the last holder left by choice.
    degraded,  ///< Some of it is not, or soon may not be.
    down,      ///< It is not, and the last holder did not leave by choice.
  };

  /// The holder of one Lease, or a member of a group.
  struct Holder {
    std::string identity{};    ///< As it is stored.
    std::string lease{};       ///< For a member, that of its session.
    bool alive = false;        ///< Its Lease has been renewed within its duration, by the clock of the report.
    std::uint32_t shards = 0;  ///< How many the table gives to a member.
  };

  Kind kind = Kind::other;  ///< See Kind.
  std::string name{};       ///< As `--name` takes it.
  State state = State::ok;  ///< See State.
  std::string summary{};    ///< Such as "3 members, 256 of 256 served".
  /// Whole sentences: what is amiss, and what to do.
  std::vector<std::string> notes{};
  std::vector<Holder> holders{};      ///< The dead too.
  std::uint32_t count = 1;            ///< Its slots or its shards.
  std::uint32_t served = 0;           ///< Those of them that have a live holder.
  std::vector<std::string> leases{};  ///< The names of all its Leases.
  /// For a holder with a ride-out that is overdue: the earliest that the Lease can be taken without a release.
  std::optional<core::WallTime> long_wait_until{};
  std::optional<DoneTick> last_tick{};  ///< For a schedule.
};

/// The enumerator's name.
constexpr std::string_view to_string(RecipeReport::Kind value) {
  return detail::name_among(value, "election", "semaphore", "shards", "job", "schedule", "heartbeat", "other");
}

/// The enumerator's name.
constexpr std::string_view to_string(RecipeReport::State value) {
  return detail::name_among(value, "ok", "idle", "degraded", "down");
}

/// Leases by name.
using Leases = std::map<std::string, core::Record>;

/// The recipes that `leases` make up, by name. It sends nothing, so on Asio pass it what Directory::list() finds.
///
/// It compares the holders' clocks with `now`, which is good enough for people. Never act as leader on it.
[[nodiscard]] LEASEHOLD_API std::vector<RecipeReport> report_on(const Leases& leases, core::WallTime now);

/// The settings of read_leases() and read_report().
struct ReportOptions {
  /// Only the recipe of this name, or the one that this Lease is part of. That takes `get`, where all take `list`.
  std::string name{};
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};  ///< For each request.
  Logger logger{};                                              ///< By default, warnings go to standard error.
};

/// Blocks while it reads. Empty if there are none. Throws Error with the code of a request that failed.
[[nodiscard]] LEASEHOLD_API Leases read_leases(const StoreSource& store, const ReportOptions& options = {});

/// Both of the above, by the store's clock.
[[nodiscard]] LEASEHOLD_API std::vector<RecipeReport> read_report(const StoreSource& store,
                                                                  const ReportOptions& options = {});

/// The settings of delete_recipe() and forget_key().
struct DeleteOptions {
  /// The longest that it watches a holder for a sign of life. It refuses at once if that could not be enough.
  std::chrono::nanoseconds timeout = std::chrono::minutes{3};
  bool force = false;  ///< Does not watch at all, which can make two leaders.
  Logger logger{};     ///< It is warned before a wait. By default, warnings go to standard error.
};

/// Deletes all the Leases of the recipe `name`, and returns their names. It blocks until each that is held has gone
/// unrenewed for its duration, on this machine's clock.
///
/// Throws Error: with Errc::rejected if a holder may be alive, there is no such recipe, or the Lease is another
/// program's, or with the code of a request that failed. Run it again to finish a deletion that was cut short.
LEASEHOLD_API std::vector<std::string> delete_recipe(const StoreSource& store, const std::string& name,
                                                     const DeleteOptions& options = {});

/// Lets the job `name` run `key` again. It waits and throws as delete_recipe() does, and also if that key is not done.
///
/// With the key "tick", a schedule forgets its last tick. If that is still to come, its replicas may be running.
LEASEHOLD_API void forget_key(const StoreSource& store, const std::string& name, const std::string& key,
                              const DeleteOptions& options = {});

}  // namespace leasehold
