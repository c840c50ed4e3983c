#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace leasehold {

/// The most bytes that a job's key may have.
inline constexpr std::size_t longest_job_key = 256;

/// The keys that a Lease records as done, the newest first.
[[nodiscard]] LEASEHOLD_API std::vector<std::string> done_keys(const core::Record& lease);

/// Says whether the job for one key is still to be done, and records its success, as `leasehold run --once-per` does.
///
/// It rides on an Elector's ElectionHooks. Use it only on that elector's executor.
class LEASEHOLD_API JobKey {
 public:
  /// When the elector will release the Lease, which records the key too.
  enum class Release : std::uint8_t {
    follows_at_once,  ///< The key gets a write of its own only if the release is slow.
    is_held_back      ///< The key gets a write of its own at once.
  };

  /// `lease` is a second Lock on the elector's Lease, and any `ride_out` is added to its patience(). Throws Error with
  /// Errc::invalid_options.
  JobKey(std::unique_ptr<Lock> lease, std::string key, const Timings& timings, std::chrono::nanoseconds ride_out = {});
  JobKey(const JobKey&) = delete;
  JobKey& operator=(const JobKey&) = delete;
  /// Gives up recording the key.
  ~JobKey();

  /// For ElectionHooks::on_record. Stop the elector there if the key is then recorded().
  void see(const std::optional<core::Record>& lease);
  /// For ElectionHooks::on_write.
  void amend(core::Record& lease) const;

  /// How long a term that has just started must wait before it asks may_start(), in case a key is on its way.
  [[nodiscard]] std::chrono::nanoseconds start_delay() const;
  /// Whether the job has succeeded nowhere, as far as this replica can know.
  [[nodiscard]] bool may_start() const;

  /// The job has succeeded. Call it before its guard goes. The executor then has work until the key is recorded, or
  /// patience() has passed.
  void succeed(Release release);

  /// Whether succeed() has been called.
  [[nodiscard]] bool succeeded() const;
  /// Whether the Lease has shown the key.
  [[nodiscard]] bool recorded() const;
  /// How long it tries to record the key.
  [[nodiscard]] std::chrono::nanoseconds patience() const;
  /// What the last attempt that failed said, or empty.
  [[nodiscard]] std::string trouble() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leasehold
