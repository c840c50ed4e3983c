#pragma once

#include "cluster.hpp"

#include <optional>
#include <string>

namespace simulator {

/// What the true time of day is when a run begins. In a coordinated run, all wall clocks start out right.
inline constexpr Time true_wall_offset = 5h;

/// The API server's election controller, with the strategy OldestEmulationVersion. It judges by its own wall clock.
class Coordinator {
 public:
  explicit Coordinator(Cluster& cluster);

 private:
  [[nodiscard]] core::WallTime wall() const;
  [[nodiscard]] bool is_vacant() const;
  [[nodiscard]] bool is_fresh(const core::Record& candidate) const;
  [[nodiscard]] std::optional<std::string> best(bool only_fresh) const;

  void look_regularly();
  void look();
  void decide();

  Cluster& cluster_;
};

}  // namespace simulator
