#pragma once

#include <leasehold/core/record.hpp>

#include "support/folder.hpp"

#include <optional>
#include <string>

namespace leasehold::detail {

/// The folder of one Lease, in which each version is a file, `N.json`. The highest is the present one.
///
/// No lock is needed, so a process that is frozen or killed holds nobody up. Version N + 1 is a draft that is then
/// linked to its name, and the link fails if another got there first. A name is used only once, even after its file
/// has been pruned: a draft exists before its writer checks what is highest, and pruning removes the drafts first.
class Versions {
 public:
  struct File {
    core::Version version = 0;
    std::string text{};
  };

  explicit Versions(const std::filesystem::path& path) : folder_{path, Folder::IfMissing::fail} {}

  static std::string name_of(core::Version version) { return std::to_string(version) + ".json"; }
  [[nodiscard]] const Folder& folder() const { return folder_; }

  /// Empty if there is none. Throws for ENOENT if it is replaced while it is being read.
  [[nodiscard]] std::optional<File> highest() const;

  /// Makes `text` the version after `expected`, on the disk too. Returns false if that is not the highest.
  [[nodiscard]] bool append(core::Version expected, std::string_view text) const;

  /// Removes the versions below `kept`, and the drafts that could take their names. For 0, every draft and no version.
  void prune(core::Version kept) const;

 private:
  [[nodiscard]] core::Version highest_version() const;

  Folder folder_;
};

}  // namespace leasehold::detail
