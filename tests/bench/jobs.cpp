// How soon a slot, or a sidecar's client, is handed over, beside a plain elector.

#include "bare.hpp"
#include "parts.hpp"
#include "socket_client.hpp"

#include <csignal>
#include <list>
#include <thread>

namespace bench {
namespace {

/// One holder and one waiter. The holder is ended again and again, and a new waiter joins.
class HandOvers {
 public:
  enum class Kind : std::uint8_t { elector, slot, stopped_sidecar, dead_client };

  HandOvers(const Tenant& tenant, Kind kind) : tenant_{tenant}, kind_{kind} {
    if (kind == Kind::slot) {
      for (int count = 0; count < 2; ++count) {
        await_event(other_holders_.emplace_back(command()), "started_leading");
      }
    }
    await_start(join());
  }

  void measure_one() {
    Replica& waiter = join();
    await_event(waiter.process, "new_leader");
    std::this_thread::sleep_for(200ms);
    Replica& holder = replicas_.front();
    const auto began = Clock::now();
    kind_ == Kind::dead_client ? holder.client->close() : holder.process.signal(SIGTERM);
    if (kind_ == Kind::stopped_sidecar) {
      holder.client->say_drained(holder.client->await("stopping")["token"]);
    }
    samples_.push_back(milliseconds(await_start(waiter) - began));
    replicas_.pop_front();
  }

  [[nodiscard]] const Samples& samples() const { return samples_; }

 private:
  struct Replica {
    explicit Replica(const test::Words& command) : process{command} {}

    test::Process process;
    std::optional<test::SocketClient> client;
  };

  static Clock::time_point await_event(const test::Process& process, const std::string& event) {
    await([&] { return !moments_of(process, event).empty(); }, "a replica does not print " + event);
    return moments_of(process, event).front();
  }

  static Clock::time_point await_start(Replica& replica) {
    if (!replica.client) {
      std::this_thread::sleep_for(50ms);
      return await_event(replica.process, "started_leading");
    }
    replica.client->await("started_leading");
    return Clock::now();
  }

  [[nodiscard]] test::Words command() const {
    auto words = tenant_.command("elect");
    words.push_back("--name=kind-" + std::to_string(static_cast<int>(kind_)));
    if (kind_ == Kind::slot) {
      words.emplace_back("--slots=3");
    }
    return words;
  }

  Replica& join() {
    if (kind_ == Kind::elector || kind_ == Kind::slot) {
      return replicas_.emplace_back(command());
    }
    const auto path = sockets_ / std::to_string(++joined_);
    auto words = command();
    words.push_back("--socket=" + path);
    if (kind_ == Kind::dead_client) {
      words.emplace_back("--release-on-close");
    }
    Replica& replica = replicas_.emplace_back(words);
    replica.client.emplace(path);
    return replica;
  }

  const Tenant& tenant_;
  Kind kind_;
  test::Scratch sockets_;
  std::list<test::Process> other_holders_;
  std::list<Replica> replicas_;
  Samples samples_;
  int joined_ = 0;
};

}  // namespace

void race_sidecars_and_slots() {
  using Kind = HandOvers::Kind;
  const Tenant tenant;
  HandOvers elector{tenant, Kind::elector};
  HandOvers slot{tenant, Kind::slot};
  HandOvers stopped{tenant, Kind::stopped_sidecar};
  HandOvers dead{tenant, Kind::dead_client};
  // In turn, so that a change in the machine's load befalls all alike.
  for (int round = 0; round < 20; ++round) {
    for (HandOvers* each : {&elector, &slot, &stopped, &dead}) {
      each->measure_one();
    }
  }
  heading("Hand-over of slots and socket clients", {"from", "until", "time"});
  row({"SIGTERM to a plain elector", "the next leads", summary(elector.samples())});
  row({"SIGTERM to the holder of one of 3 slots", "the waiter has the slot", summary(slot.samples())});
  row({"SIGTERM to a sidecar, whose client drains", "the next client reads its term", summary(stopped.samples())});
  row({"a client dies, with --release-on-close", "the next client reads its term", summary(dead.samples())});
}

}  // namespace bench
