#pragma once

#include "process.hpp"
#include "world.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace simulator {

/// One object in the API server. A LeaseCandidate is kept as a record too, with its pingTime as acquire_time.
class Server {
 public:
  Server(World& world, std::string name) : world_{world}, name_{std::move(name)} {}

  [[nodiscard]] const std::optional<core::Record>& record() const { return history_.back().record; }
  [[nodiscard]] core::Snapshot list() const { return {record(), version_}; }
  [[nodiscard]] core::Snapshot get() const { return {record()}; }

  [[nodiscard]] Time created_at() const { return created_at_; }

  /// Every state so far, the present one last.
  [[nodiscard]] const std::vector<core::Snapshot>& history() const { return history_; }

  [[nodiscard]] bool would_accept(const core::Record& record) const;
  core::Reply compare_and_swap(const Process& writer, core::Record record);

  /// A write or deletion that needs no version.
  void overwrite(std::optional<core::Record> record, std::string_view who = "operator");

  /// Goes back to an earlier state, and to its versions.
  void restore(std::size_t index);

  /// The last write by an elector.
  struct LastWrite {
    const Process* writer = nullptr;
    Time time{};
    core::Record record{};
  };

  [[nodiscard]] const LastWrite& last_write() const { return last_write_; }

  void on_change(std::function<void(const core::Snapshot&)> listener) { listeners_.push_back(std::move(listener)); }

 private:
  void commit(std::optional<core::Record> record, std::string_view who);

  World& world_;
  std::string name_;
  core::Version version_ = 16;
  std::vector<core::Snapshot> history_{core::Snapshot{std::nullopt, version_}};
  std::size_t created_ = 0;
  Time created_at_{};
  std::size_t restores_ = 0;
  LastWrite last_write_;
  std::vector<std::function<void(const core::Snapshot&)>> listeners_;
};

}  // namespace simulator
