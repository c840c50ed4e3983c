#pragma once

#include <leasehold/core/members.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/directory.hpp>
#include <leasehold/log.hpp>
#include <leasehold/runnable.hpp>

#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold {

/// The settings of a Membership.
struct MembershipOptions {
  /// The group is unknown after renew_deadline without news. lease_duration counts for a Lease that states none.
  Timings timings{};
  /// If set, a Heartbeat's Lease is deleted once it has been expired or empty for this long, unless it has changed.
  std::optional<std::chrono::nanoseconds> collect_after{};
  Logger logger{};  ///< By default, warnings go to standard error.
};

/// Follows who holds the Leases of a group, such as the Heartbeats under one label. It excludes nobody: two processes
/// may see different members at one moment.
class LEASEHOLD_API Membership : public Runnable<> {
 public:
  /// Called once the group is first known, and after each change. members() already shows the change.
  using Callback = std::function<void(const MembershipUpdate&)>;

  /// Sends nothing yet. Throws Error with Errc::invalid_options.
  explicit Membership(std::unique_ptr<Directory> group, Callback on_change = {}, const MembershipOptions& options = {});

  /// The same, for one that is given by value.
  template <std::derived_from<Directory> SomeDirectory>
  explicit Membership(SomeDirectory group, Callback on_change = {}, const MembershipOptions& options = {})
      : Membership{std::make_unique<SomeDirectory>(std::move(group)), std::move(on_change), options} {}

  /// The live members, by the names of their Leases. `std::nullopt` means that the group is unknown.
  [[nodiscard]] std::optional<std::vector<Member>> members() const;
};

}  // namespace leasehold
