#pragma once

#include "world.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace simulator {

/// The API server as a machine that does one job at a time, even for a client that has gone, and the way to it.
class LoadedServer {
 public:
  enum class Reach : std::uint8_t {
    open,
    refusing,
    /// Not even a socket connects.
    dropping,
    /// Sockets connect, as to a balancer, and then nothing ever comes.
    swallowing,
  };

  static constexpr Time latency = 1ms;

  explicit LoadedServer(World& world) : world_{world} {}

  /// `job` runs once the work before it, and its own `cost`, are done.
  void serve(Time cost, std::function<void()> job) {
    world_.at(world_.now() + latency, [this, cost, job = std::move(job)]() mutable {
      busy_until_ = std::max(busy_until_, world_.now()) + cost;
      world_.at(busy_until_, std::move(job));
    });
  }

  void stall_until(Time time) { busy_until_ = std::max(busy_until_, time); }

  /// Every connection that is open goes silent for good. Until `until`, so does each new one.
  void cut(Reach reach, Time until) {
    reach_ = reach;
    ++era_;
    world_.at(until, [this] {
      reach_ = Reach::open;
      ++era_;
    });
  }

  [[nodiscard]] Reach reach() const { return reach_; }
  /// A connection works only in the era in which it was dialled.
  [[nodiscard]] std::uint64_t era() const { return era_; }
  [[nodiscard]] bool carries(std::uint64_t era) const { return era == era_ && reach_ == Reach::open; }
  [[nodiscard]] Time arrival() const { return world_.now() + latency + reply_delay; }

  Time request_cost{};
  Time handshake_cost{};
  /// Of all that it sends, handshakes too.
  Time reply_delay{};
  std::size_t handshakes = 0;

 private:
  World& world_;
  Time busy_until_{};
  Reach reach_ = Reach::open;
  std::uint64_t era_ = 0;
};

}  // namespace simulator
