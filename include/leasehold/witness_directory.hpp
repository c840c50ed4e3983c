#pragma once

#include <leasehold/detail/export.hpp>

#include <memory>
#include <string>

namespace leasehold {

namespace detail {
class InstanceFiles;
}

/// A local directory in which each elector keeps a locked file. When the elector's process dies the kernel frees the
/// lock, and a Witness, or the restarted process, releases its Lease at once.
///
/// Give an elector one only if the leader's work dies with its process. The lock is taken before the elector's first
/// callback or term. Child processes that are started from then on inherit it, and hold the release back while they
/// live, unless they close their descriptors and run another program. Those that were started earlier do not.
///
/// Copies refer to the same directory, and one may serve any number of electors.
class LEASEHOLD_API WitnessDirectory {
 public:
  /// None.
  WitnessDirectory() = default;

  /// Creates the directory if it is missing, and tries a lock in it. Throws Error with Errc::invalid_config if it
  /// cannot be written, is on a network file system, or has locks that cannot prove a death, as overlayfs has.
  explicit WitnessDirectory(const std::string& path);

 private:
  friend class detail::InstanceFiles;

  std::shared_ptr<const detail::InstanceFiles> files_;
};

}  // namespace leasehold
