#pragma once

#include <leasehold/core/record.hpp>

#include "stores/file/versions.hpp"

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace leasehold::detail {

/// Compare-and-swap on Leases in a directory, as docs/stores.md lays it out. It blocks, and is for one thread.
class LeaseFiles {
 public:
  explicit LeaseFiles(const std::filesystem::path& directory) : root_{directory / "leases"} {}

  /// The folder that holds one folder for each Lease.
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  // As those of Lock. Nothing is reported before it is on the disk.
  core::Reply read(const std::string& name);
  core::Reply write(const std::string& name, const core::Record& record);
  core::Reply erase(const std::string& name, const core::Record& record);

  /// Removes what is left of a Lease whose deleter was killed half way, if it can.
  void tidy_up_deleted(const std::string& name);

  /// Creates root() if it is missing. Throws std::filesystem::filesystem_error.
  [[nodiscard]] Folder open_root() const;

  /// The same trouble always gets the same words, so that it is logged once.
  [[nodiscard]] core::Failure failure_of(const std::filesystem::filesystem_error& error) const;

  /// What may be Leases. Throws std::filesystem::filesystem_error.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  /// Calls `attempt` again while files vanish under it, and turns what it throws into a Failure.
  core::Reply retrying(const std::function<core::Reply()>& attempt) const;
  [[nodiscard]] std::optional<Versions> open(const std::string& name) const;
  core::Reply create(const std::string& name, const core::Record& record);
  core::Snapshot stored(const std::string& name, const Versions::File& file);
  void finish_deletion(const std::string& name, const Versions& versions);
  void discard_new_folders(const std::string& name) const;
  void discard_abandoned_folders();
  /// No deleted Lease had a higher version.
  [[nodiscard]] core::Version floor() const;
  void raise_floor(core::Version version) const;

  std::filesystem::path root_;
  /// For each Lease, a version that is known to be on the disk.
  std::map<std::string, core::Version> synced_;
  bool has_discarded_abandoned_ = false;
};

}  // namespace leasehold::detail
