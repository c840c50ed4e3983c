#pragma once

#include "support/descriptor.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::detail {

/// An open directory, which stays the same one whatever becomes of its name. Every call may block.
///
/// What cannot be done throws std::filesystem::filesystem_error, unless it is said to return false or nothing.
///
/// A folder's owner and permissions alone say who may use what is made in it. Neither the user who makes that, who may
/// be root, nor that user's umask shuts the others out.
class Folder {
 public:
  enum class IfMissing : std::uint8_t { fail, create };

  /// Throws Error with Errc::invalid_config, which calls it `role`, unless `path` is or could become a directory on
  /// this machine's own disks or memory, and has no control character.
  static void require_local(const std::filesystem::path& path, const std::string& role);

  /// What it creates has the permissions that the umask gives, and if root creates it, the owner of the folder above.
  Folder(std::filesystem::path path, IfMissing if_missing);

  /// Creates it if it is missing, for everybody who may use this folder.
  [[nodiscard]] Folder subfolder(const std::string& name) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] std::vector<std::string> list() const;
  [[nodiscard]] Descriptor open(const std::string& name, int flags) const;
  /// A new file, which everybody who may enter this folder can read.
  [[nodiscard]] Descriptor create(const std::string& name) const;
  /// Up to `limit` bytes of a file that is open.
  [[nodiscard]] std::string read(const Descriptor& file, std::size_t limit) const;
  void write(const Descriptor& file, std::string_view bytes) const;
  /// Waits until `file`, or this folder's list of names, is on the disk.
  void sync(const Descriptor& file) const;
  void sync() const { sync(descriptor_); }
  /// Returns whether the file is gone.
  bool remove(const std::string& name) const;  // NOLINT(modernize-use-nodiscard)

  /// Throws for `error`, an errno.
  [[noreturn]] void fail(int error, const std::string& name = {}) const;

 private:
  Folder(std::filesystem::path path, Descriptor descriptor)
      : path_{std::move(path)}, descriptor_{std::move(descriptor)} {}

  static void create_with_parents(const std::filesystem::path& path);
  /// Opens a folder in this one. If it has to create that, it calls `inherit` with the descriptors of both.
  [[nodiscard]] Folder descend(const std::string& name, int flags, void (*inherit)(int parent, int child)) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
};

}  // namespace leasehold::detail
