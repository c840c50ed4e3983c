#pragma once

#include <leasehold/core/actions.hpp>

#include "process.hpp"
#include "server.hpp"
#include "world.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace simulator {

/// What befalls single messages until `calm_at`, in percent. Nothing is delayed past that time.
struct MessageFaults {
  Time calm_at{};
  std::size_t loss = 0;
  std::size_t delay = 0;
  std::size_t errors = 0;
  Time longest_delay{};
  Time longest_retry_after{};
  /// One way, with no fault.
  Time longest_latency{};
};

/// Carries requests and watches between the processes and the server, and mistreats them.
class Network {
 public:
  using Handler = std::function<void(core::Reply)>;

  struct Watch {
    Process* process = nullptr;
    Handler handler;
    /// Events keep their order, so none arrives before this.
    Time busy_until{};
    bool open = true;
    bool stalled = false;
  };

  Network(World& world, Server& server, MessageFaults message_faults);

  /// `serve` runs when the request reaches the server. `handler` gets its reply, or else a time-out.
  void call(Process& from, const core::Delivery& delivery, std::function<core::Reply()> serve, Handler handler);

  /// Setting `open` to false cancels it.
  std::shared_ptr<Watch> watch(Process& from, const core::Delivery& delivery, Handler handler);

  /// The watches that the server is feeding.
  [[nodiscard]] const std::vector<std::shared_ptr<Watch>>& watches() const { return watches_; }

  void push(const std::shared_ptr<Watch>& watch, core::Reply reply);

  void end_watches(const Machine& machine);
  void stall_watches(const Machine& machine);

 private:
  /// What will become of one request. An empty time means never.
  struct Outcome {
    std::optional<Time> served;
    std::optional<Time> answered;
    std::optional<core::Failure> failure;
  };

  Outcome draw_outcome(Process& from, const core::Delivery& delivery);
  void apply_link(Link& link, const core::Delivery& delivery, Outcome& outcome);
  void apply_message_faults(const Process& from, Outcome& outcome);
  void carry(Process& from, const core::Delivery& delivery, const Outcome& outcome, std::function<core::Reply()> serve,
             Handler handler);
  Time latency() { return world_.between(message_faults_.longest_latency / 8, message_faults_.longest_latency); }

  World& world_;
  Server& server_;
  MessageFaults message_faults_;
  std::vector<std::shared_ptr<Watch>> watches_;
};

}  // namespace simulator
