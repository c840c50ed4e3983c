#pragma once

#include <leasehold/core/time.hpp>

#include <cstdint>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Lends an elector's terms to a client in another process (rule 34). The elector starts withdrawn.
///
/// Carry out each input's outputs in order. One of them may lead to another input.
class SidecarMachine {
 public:
  enum class Output : std::uint8_t {
    // Lines for the client.
    send_started,
    send_extended,
    send_stopping,
    send_stopped,
    // Orders for the elector.
    rejoin,
    withdraw,
    step_down,
    /// Takes a guard on the term that has just started.
    take_guard,
    drop_guard,
    /// Ends the term at once. With the guard still held, that leaves the Lease to expire.
    stop_renewing,
    /// Call deadline_passed() once the last deadline that was sent has passed.
    await_deadline,
  };

  using Outputs = std::vector<Output>;

  /// With `release_on_close`, the work of a client is taken to end with its connection.
  SidecarMachine(Duration lease_duration, bool release_on_close)
      : longest_unread_{lease_duration}, release_on_close_{release_on_close} {}

  /// That of the newest term which this client was given, or 0.
  [[nodiscard]] std::uint64_t token() const { return token_; }

  [[nodiscard]] Outputs connected() {
    connected_ = true;
    return {Output::rejoin};
  }

  /// Only for when the client has closed its end. What it started, such as a child process, may still be running.
  [[nodiscard]] Outputs disconnected() {
    token_ = 0;
    connected_ = in_term_ = false;
    // Any guard is then that of an earlier client.
    if (!std::exchange(working_, false)) {
      return {Output::withdraw};
    }
    return {Output::withdraw, release_on_close_ ? Output::drop_guard : Output::await_deadline};
  }

  /// A later client keeps the guard of its own term.
  [[nodiscard]] Outputs deadline_passed() const { return working_ ? Outputs{} : Outputs{Output::drop_guard}; }

  [[nodiscard]] Outputs term_started(std::uint64_t token) {
    if (!connected_) {
      return {};
    }
    token_ = token;
    in_term_ = working_ = true;
    return {Output::take_guard, Output::send_started};
  }

  [[nodiscard]] Outputs term_extended() const { return while_working({Output::send_extended}); }
  [[nodiscard]] Outputs drain_began() const { return while_working({Output::send_stopping}); }
  [[nodiscard]] Outputs step_down_requested() const { return while_working({Output::step_down}); }

  /// The guard stays, since the client may not have heard yet.
  [[nodiscard]] Outputs term_ended() {
    return std::exchange(in_term_, false) ? Outputs{Output::send_stopped} : Outputs{};
  }

  [[nodiscard]] Outputs drained(std::uint64_t token) {
    if (token != token_ || !std::exchange(working_, false)) {
      return {};
    }
    return in_term_ ? Outputs{Output::step_down, Output::drop_guard} : Outputs{Output::drop_guard};
  }

  /// The oldest line that the client has not read has waited for so long.
  [[nodiscard]] Outputs line_unread_for(Duration wait) const {
    return wait >= longest_unread_ ? while_working({Output::stop_renewing}) : Outputs{};
  }

 private:
  [[nodiscard]] Outputs while_working(Outputs outputs) const {
    return in_term_ && working_ ? std::move(outputs) : Outputs{};
  }

  Duration longest_unread_;
  bool release_on_close_;
  std::uint64_t token_ = 0;
  bool connected_ = false;
  /// The client has been told of a term's start, but not of its end.
  bool in_term_ = false;
  /// The client has not said that the term's work is over.
  bool working_ = false;
};

}  // namespace leasehold::core::detail
