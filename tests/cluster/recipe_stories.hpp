#pragma once

#include "contest.hpp"
#include "relay.hpp"

#include <csignal>
#include <optional>

namespace test {

// What must hold on every store.
void check_slots(Arena& arena);
void check_once(Arena& arena);
void check_schedule(Arena& arena);
void check_clients(Arena& arena);

inline Contender& join_directly(Arena& arena, const Words& flags) {
  return arena.join_through(arena.server_port(), flags, {});
}

/// A job that adds `mark` to the file "runs", and then runs `script`.
inline Words marking(const Arena& arena, const std::string& mark, const std::string& script = "") {
  return {"--", "sh", "-c", "printf " + mark + " >>\"$0\"; " + script, arena.files() / "runs"};
}

inline std::string runs_in(const Arena& arena) { return read_file(arena.files() / "runs"); }

/// A replica that can be cut off from its store: by a partition, or where there is no network, by a pause.
class Severable {
 public:
  Severable(Arena& arena, const Words& flags)
      : relay_{arena.server_port() == 0 ? std::nullopt : std::make_optional<Relay>(arena.server_port())},
        replica_{arena.join_through(relay_ ? relay_->port() : 0, flags, {})} {}

  Contender& replica() { return replica_; }
  void cut_off() { relay_ ? relay_->set(Relay::Mode::partitioned) : replica_.freeze(SIGSTOP); }
  void reconnect() { relay_ ? relay_->set(Relay::Mode::passing) : replica_.process().signal(SIGCONT); }

 private:
  std::optional<Relay> relay_;
  Contender& replica_;
};

}  // namespace test
