#pragma once

#include "cluster.hpp"
#include "process.hpp"

#include <memory>
#include <vector>

namespace simulator {

/// Two to seven machines with differing timings and clocks, some of them twins, and perhaps one with client-go.
std::vector<Machine> draw_machines(World& world);

/// The duration that the machine writes into the Lease.
std::chrono::seconds written_duration(const Machine& machine);

/// Keeps a process running on each machine.
class Fleet {
 public:
  Fleet(Cluster& cluster, std::vector<Machine> machines);

  std::vector<Machine>& machines() { return machines_; }

  /// The machine's running process, or null.
  [[nodiscard]] Process* on(const Machine& machine) const;

  /// Starts a process on an idle machine, as soon as newcomers are allowed.
  void start(Machine& machine);

  /// Nothing is started from now on.
  void close() { closed_ = true; }

 private:
  Cluster& cluster_;
  std::vector<Machine> machines_;
  std::vector<std::unique_ptr<Process>> processes_;
  bool closed_ = false;
};

}  // namespace simulator
