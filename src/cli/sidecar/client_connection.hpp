#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::cli {

/// Lines to and from the sidecar's client. It never blocks, and never hangs up first. Destroying it closes the socket.
class ClientConnection : public std::enable_shared_from_this<ClientConnection> {
 public:
  static constexpr std::size_t longest_line = 1024;

  struct Handlers {
    /// A longer line than longest_line is cut to one byte more than that.
    std::function<void(std::string_view line)> on_line{};
    /// The client has closed its end, or the half that it writes to.
    std::function<void()> on_closed{};
  };

  /// Takes `socket` over.
  ClientConnection(boost::asio::io_context& io, int socket, Handlers handlers);

  /// Call once it is shared.
  void await_input();

  void send(std::string line);

  /// How long the oldest line that the client has not read has waited.
  std::chrono::nanoseconds unread_for();

  /// Those that the kernel has had no room for.
  [[nodiscard]] std::size_t unsent_lines() const { return unsent_.size(); }

  /// If the client has closed its end, delivers its last lines and on_closed now.
  void finish_if_hung_up();

 private:
  using Time = std::chrono::steady_clock;

  struct UnreadLine {
    Time::time_point queued;
    /// What the kernel has not taken yet.
    std::string unsent;
    /// How much it has added to kernel_backlog().
    int backlog = 0;
  };

  void read_some();
  /// Delivers one buffer's lines. Returns how many bytes it read, or nothing if the client has closed its end.
  std::optional<std::size_t> deliver_lines();
  void flush();
  void await_room();
  /// What the kernel holds for the client to read, in its own measure, which includes overheads.
  int kernel_backlog();

  boost::asio::posix::stream_descriptor socket_;
  boost::asio::steady_timer read_pause_;
  Handlers handlers_;
  std::string partial_line_;
  /// Those that the kernel has taken whole, and the rest. Both are bounded, since renewals stop, and no term starts,
  /// while the client does not read.
  std::deque<UnreadLine> unread_;
  std::deque<UnreadLine> unsent_;
  bool awaits_room_ = false;
};

}  // namespace leasehold::cli
