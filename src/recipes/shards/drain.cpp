#include <leasehold/core/text.hpp>
#include <leasehold/shard_group.hpp>

#include "recipes/shards/placement.hpp"
#include "recipes/shards/table_codec.hpp"
#include "runtime/blocking_lease.hpp"
#include "support/replies.hpp"

#include <algorithm>
#include <utility>

namespace leasehold {
namespace {

using core::detail::ShardTable;
using core::detail::TableMember;
using core::detail::Trust;

/// Stores keep this much spare beyond the room that they give a table.
constexpr std::size_t most_drained_bytes = 2048;

/// An operator's change to who is kept out of a group.
class DrainRequest {
 public:
  DrainRequest(const LockSource& group, std::string identity, const DrainOptions& options)
      : identity_{std::move(identity)}, timeout_{options.timeout}, lease_{group, options.logger, options.timeout} {
    core::validate_identity(identity_);
  }

  /// Returns whether that changed anything.
  bool set_drained(bool drained) {
    for (;; detail::BlockingLease::pause()) {
      auto record = detail::lease_in(lease_.read());
      const ShardTable table = table_in(record);
      drained_ = core::detail::drained_in(*record);
      if (is_drained(identity_) == drained && (drained || is_member(table, identity_))) {
        return false;
      }
      if (drained || !is_drained(identity_)) {
        check_member(table);
      }
      std::erase(drained_, identity_);
      core::detail::set_note(*record, core::detail::drained_note, drained ? with_ours() : joined(drained_));
      if (lease_.write(*record)) {
        return true;
      }
    }
  }

  void await_departure() {
    std::string trouble = "It may be dead, or draining slowly.";
    for (; !lease_.is_late(); detail::BlockingLease::pause()) {
      const auto reply = lease_.read();
      if (const auto* failure = std::get_if<core::Failure>(&reply)) {
        trouble = "A read failed: " + failure->diagnostic;
      } else if (!is_member(table_in(detail::lease_in(reply)), identity_)) {
        return;
      }
    }
    throw Error{Errc::timed_out, quote(identity_) + " has not left the group within " + format_duration(timeout_) +
                                     ". The request stands. " + trouble};
  }

 private:
  [[nodiscard]] bool is_drained(const std::string& identity) const {
    return std::ranges::find(drained_, identity) != drained_.end();
  }

  static bool is_member(const ShardTable& table, const std::string& identity) {
    return std::ranges::find(table.members, identity, &TableMember::identity) != table.members.end();
  }

  static std::string joined(const std::vector<std::string>& identities) {
    std::string text;
    for (const std::string& each : identities) {
      text += (text.empty() ? "" : "\n") + each;
    }
    return text;
  }

  [[nodiscard]] ShardTable table_in(const std::optional<core::Record>& record) const {
    detail::require_lease(record, lease_.lock());
    if (const auto kind = core::kind_of(*record); kind != core::LeaseKind::table) {
      throw Error{Errc::rejected, "the Lease " + lease_.lock().name() + " belongs to " +
                                      std::string{describe_kind(kind)} + ". Give the name of a group of shards."};
    }
    auto decoded = core::detail::decode_table(*record);
    if (!std::holds_alternative<ShardTable>(decoded)) {
      throw Error{Errc::rejected, "the table of the group " + lease_.lock().name() +
                                      " cannot be read. Try again once its members have replaced it."};
    }
    return std::get<ShardTable>(std::move(decoded));
  }

  void check_member(const ShardTable& table) const {
    if (!is_member(table, identity_)) {
      throw Error{Errc::rejected, "the group " + lease_.lock().name() + " has no member " + quote(identity_) +
                                      ". leasehold status --name shows its members, and who is drained."};
    }
    const TableMember& member = *std::ranges::find(table.members, identity_, &TableMember::identity);
    if (!core::detail::heeds_hints(member.session)) {
      throw Error{Errc::rejected, quote(identity_) + " runs release 0.2.0, which cannot be drained. Stop it instead."};
    }
    const Trust best = core::detail::best_trust_among(
        table, [&](const TableMember& each) { return each.identity != identity_ && !is_drained(each.identity); });
    if (best == Trust::on_probation && trust_in(table, member) < best) {
      throw Error{Errc::rejected,
                  "every member that could take the shards of " + quote(identity_) +
                      " is on probation, so it is not drained. Wait until one is active, or start another."};
    }
    if (best == Trust::none) {
      throw Error{Errc::rejected, "no other member could take the shards of " + quote(identity_) +
                                      ", so it is not drained. Start another, or to stop all work, stop this one."};
    }
  }

  [[nodiscard]] std::string with_ours() {
    drained_.push_back(identity_);
    auto text = joined(drained_);
    if (text.size() > most_drained_bytes) {
      throw Error{Errc::rejected, "the names of the drained members would pass " + std::to_string(most_drained_bytes) +
                                      " bytes. Undo the drains of those that are gone, such as " +
                                      quote(drained_.front()) + "."};
    }
    return text;
  }

  std::string identity_;
  std::chrono::nanoseconds timeout_;
  detail::BlockingLease lease_;
  /// As last read.
  std::vector<std::string> drained_;
};

}  // namespace

void drain_member(const LockSource& group, const std::string& identity, const DrainOptions& options) {
  DrainRequest request{group, identity, options};
  request.set_drained(true);
  request.await_departure();
}

bool undo_drain(const LockSource& group, const std::string& identity, const DrainOptions& options) {
  return DrainRequest{group, identity, options}.set_drained(false);
}

}  // namespace leasehold
