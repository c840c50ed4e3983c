#pragma once

#include "recipes/witness/instance_files.hpp"
#include "recipes/witness/proof_of_death.hpp"
#include "support/folder.hpp"
#include "support/job_thread.hpp"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace leasehold::detail {

/// The files in a witness directory (rules 24 to 26). Safe from any thread. All but enter() may block.
class InstanceFolder final : public InstanceFiles, public std::enable_shared_from_this<InstanceFolder> {
 public:
  struct Inspection {
    enum class Verdict : std::uint8_t { no_proof, alive, dead };

    Verdict verdict = Verdict::no_proof;
    Instance instance{};
    /// A sentence on why there is no proof. It is empty if the file has just gone.
    std::string obstacle{};
    /// It is from another boot and nobody holds its lock, so it is to be removed once that has been said.
    bool is_stale = false;
  };

  /// Throws as WitnessDirectory() does.
  explicit InstanceFolder(const std::string& path);

  Operation enter(Lock& lease, Instance instance, Log log, std::function<void(std::shared_ptr<InstanceLock>)> ready,
                  EarlierLeases earlier) const override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Where to do what may block.
  [[nodiscard]] static const std::shared_ptr<JobThread>& thread();

  /// The name of an instance's file. For instances of one Lease, they begin alike up to the last '_'.
  static std::string name_of(const Instance& instance);

  static bool is_instance_name(const std::string& name);

  // These two throw std::filesystem::filesystem_error.
  [[nodiscard]] std::shared_ptr<InstanceLock> create(const Instance& instance) const;
  [[nodiscard]] std::vector<std::string> list() const;

  [[nodiscard]] Inspection inspect(const std::string& name) const;

  /// Does not block.
  void remove_soon(const std::string& name) const;

 private:
  /// Tries all that the proof relies on. Returns what is wrong with the file system, or nothing.
  [[nodiscard]] std::string find_flaw(const Folder& folder) const;
  [[nodiscard]] Inspection examine(const std::string& name) const;
  [[nodiscard]] core::detail::FileIdentity identity_of(const Descriptor& file) const;

  std::filesystem::path path_;
  std::string boot_id_;
  bool locks_exclude_ = false;
};

}  // namespace leasehold::detail
