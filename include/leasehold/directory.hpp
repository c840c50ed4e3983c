#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/members.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>

#include <functional>
#include <memory>
#include <string>

namespace leasehold {

/// A group of Leases in some store: all that a Membership needs of it. Its contract is that of Lock.
class LEASEHOLD_API Directory {
 public:
  /// Takes each event of watch().
  using Handler = std::function<void(core::DirectoryEvent)>;
  /// Takes the answer to list().
  using ListHandler = std::function<void(core::Listing)>;

  virtual ~Directory() = default;

  /// A strand. Safe from any thread.
  [[nodiscard]] virtual boost::asio::any_io_executor get_executor() const = 0;

  /// What logs call this group. Safe from any thread.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Safe from any thread.
  [[nodiscard]] virtual std::shared_ptr<Clock> clock() const { return Clock::system(); }

  /// Answers with each Lease, in a state no older than this call, then with Listed, then with later states in order,
  /// and last with a Failure.
  virtual Operation watch(const core::Delivery& delivery, Handler handler) = 0;

  /// Answers once, with each Lease in a state no older than this call. Unless it is overridden, it uses watch().
  virtual Operation list(const core::Delivery& delivery, ListHandler handler);

  /// As Lock::read(). A Lease that is not in the group is missing.
  virtual Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) = 0;

  /// Deletes a Lease if it still has the uid and the version of `record`. Answers once: that it is missing, or with
  /// Errc::conflict.
  virtual Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                          Lock::Handler handler) = 0;

  /// As Lock::keep_ready().
  virtual Operation keep_ready() { return {}; }

  /// True if nothing narrows the group, so that it takes in the Leases of other programs. Safe from any thread.
  [[nodiscard]] virtual bool is_whole_namespace() const { return false; }

 protected:
  Directory() = default;
  Directory(const Directory&) = default;
  Directory(Directory&&) = default;
  Directory& operator=(const Directory&) = default;
  Directory& operator=(Directory&&) = default;
};

}  // namespace leasehold
