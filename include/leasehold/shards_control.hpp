#pragma once

#include <leasehold/core/shard.hpp>
#include <leasehold/core/stop_reason.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/run_control.hpp>
#include <leasehold/status.hpp>
#include <leasehold/term.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace leasehold {

/// Who owns a shard, as far as one process knows. It can be out of date, so never act as the owner on it.
struct ShardOwner {
  std::string identity{};  ///< See ShardOptions::identity.
  /// What it publishes: see ShardOptions::value. Anybody who may write the group's Lease can set it.
  std::string value{};

  /// Compares every field.
  bool operator==(const ShardOwner&) const = default;
};

/// One member's view of its group, at one moment.
struct ShardsStatus {
  std::string group{};      ///< What the metrics have as the label `group`.
  std::string identity{};   ///< This member's.
  std::uint32_t count = 0;  ///< See ShardOptions::count.
  /// The sessions in the group's table.
  std::uint32_t members = 0;
  /// The shards that the table gives to nobody. While there is no table to go by, that is all of them.
  std::uint32_t unowned = 0;
  /// The shards on which this member has a valid term.
  std::uint32_t owned = 0;
  /// Those of them that are winding down.
  std::uint32_t draining = 0;
  std::uint64_t terms_started = 0;                    ///< On all shards, since this member was made.
  std::map<StopReason, std::uint64_t> terms_ended{};  ///< The same, by reason.
  /// What is going wrong with the store or the group at present, or empty.
  std::string trouble{};
  /// Why only a restart would help, or empty. An outage of the server does not count.
  std::string stuck{};
  /// It stays out of the group, after withdraw() or an operator's drain.
  bool withdrawn = false;
  /// Whether it has a valid session, without which it can own nothing.
  bool in_session = false;
  /// Terms that it gave up, or that a watchdog ended.
  std::uint64_t failures = 0;
  /// What an elector counts for its terms, for this member's sessions. The errors are those of all its requests.
  Counters sessions{};
  std::optional<TermEnd> last_session_end{};  ///< Why the last session ended. It is set before on_stopped is called.
  double margin = 1;                          ///< As Status::margin, for the session.
  std::optional<RideOutStatus> ride_out{};    ///< As Status::ride_out, for the session.

  /// For a liveness probe.
  [[nodiscard]] bool healthy() const { return stuck.empty(); }
};

/// The metrics of some groups in Prometheus' text format, version 0.0.4. None is for a single shard.
LEASEHOLD_API std::string to_prometheus(std::span<const ShardsStatus> groups);

/// The same, for one group.
inline std::string to_prometheus(const ShardsStatus& group) { return to_prometheus({&group, 1}); }

/// What Shards and BackgroundShards have in common. Every member is safe from any thread and from a callback, waits
/// for nothing, and takes the same time however many shards there are. A shard past the count has no term and no owner.
///
/// stop() drains each shard, and gives it to another member.
class LEASEHOLD_API ShardsControl : public RunControl {
 public:
  /// The shard that `key`, which may be any bytes, belongs to. For one count, the mapping never changes.
  [[nodiscard]] Shard shard_for(std::string_view key) const;

  /// This member's term on `shard`, if it has one that is valid and ShardCallbacks::on_started has returned.
  [[nodiscard]] std::optional<Term> term(Shard shard) const;

  /// Whom the group's table gives `shard` to, which may be this member. Empty if that is nobody, or is not known.
  [[nodiscard]] std::optional<ShardOwner> owner(Shard shard) const;

  /// Counts and health, for probes and for to_prometheus().
  [[nodiscard]] ShardsStatus status() const;

  /// ShardOptions::identity.
  [[nodiscard]] const std::string& identity() const;

  /// Says that the work of `shard` fails here. It drains and goes to another member, and this one gets no shard from a
  /// live owner for a while. With no other member, it starts here again after a pause. Does nothing without a term.
  void give_up(Shard shard);

  /// Says that this member is unfit: its shards drain and go to the others, and it only follows the owners.
  void withdraw();

  /// Joins again after withdraw(), and gets back the shards that it had, as far as even shares allow.
  void rejoin();

  /// Replaces ShardOptions::value, and writes it at once. Throws Error with Errc::invalid_options.
  void publish(std::string value);

 protected:
  using RunControl::RunControl;
  ~ShardsControl() = default;

  /// Throws Error with Errc::invalid_options if the group has no such shard.
  [[nodiscard]] Shard existing(Shard shard) const;
};

}  // namespace leasehold
