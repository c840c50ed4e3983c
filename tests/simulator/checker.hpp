#pragma once

#include "process.hpp"
#include "server.hpp"
#include "world.hpp"

#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace simulator {

/// Judges the replicas together, by true time. It shares no code with them.
class Checker {
 public:
  Checker(World& world, const Server& server) : world_{world}, server_{server} {}

  void add(const Process& process) { processes_.push_back(&process); }

  /// Call whenever a process starts or extends a term. Only that can make a second leader.
  void check_alone(const Process& leader) const;

  void check_token(std::uint64_t token);
  [[nodiscard]] std::uint64_t last_token() const { return last_token_; }
  /// Tokens fall back with a restored store.
  void forget_tokens() { last_token_ = 0; }

  /// Call before the server accepts a leasehold replica's write.
  void check_write(const Process& writer, const core::Record& record) const;

  [[nodiscard]] const Process* leader() const;

  /// An answer from the server has reached a leasehold replica.
  void saw(const Process& process, const core::Snapshot& snapshot);

  // No client can survive tampering with a term that some replica knows nothing of, so the operators ask first.
  [[nodiscard]] bool all_saw_the_term() const;
  [[nodiscard]] bool all_saw_the_latest_version() const;

  /// Keeps new replicas away until `time`, since they would know nothing either.
  void bar_newcomers_until(Time time) { barred_until_ = std::max(barred_until_, time); }
  [[nodiscard]] Time newcomers_barred_until() const { return barred_until_; }

 private:
  struct Seen {
    core::Version version = 0;
    /// The mark of the newest record seen that had a live one.
    std::optional<core::Mark> term;
  };

  template <class Predicate>
  [[nodiscard]] bool all_saw(const Predicate& predicate) const;

  World& world_;
  const Server& server_;
  std::vector<const Process*> processes_;
  std::map<const Process*, Seen> seen_;
  std::uint64_t last_token_ = 0;
  Time barred_until_{};
};

}  // namespace simulator
