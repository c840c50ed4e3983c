#include "sidecar/client_connection.hpp"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace leasehold::cli {
namespace {

/// After each full buffer, so that a flood costs the election's thread little.
constexpr std::chrono::milliseconds pause_in_flood{5};
constexpr std::size_t buffer_size = 8192;

}  // namespace

ClientConnection::ClientConnection(boost::asio::io_context& io, int socket, Handlers handlers)
    : socket_{io, socket}, read_pause_{io}, handlers_{std::move(handlers)} {}

void ClientConnection::await_input() {
  socket_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                     [weak = weak_from_this()](const boost::system::error_code&) {
                       if (const auto self = weak.lock()) {
                         self->read_some();
                       }
                     });
}

std::optional<std::size_t> ClientConnection::deliver_lines() {
  std::array<char, buffer_size> bytes{};
  const auto count = ::recv(socket_.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  // A reset is a close that left lines unread. No other failure shows that the client is gone.
  if (count == 0 || (count < 0 && errno == ECONNRESET)) {
    return std::nullopt;
  }
  const std::string_view received{bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  for (const char byte : received) {
    if (byte == '\n') {
      handlers_.on_line(std::exchange(partial_line_, {}));
    } else if (partial_line_.size() <= longest_line) {
      partial_line_ += byte;
    }
  }
  return received.size();
}

void ClientConnection::read_some() {
  const auto count = deliver_lines();
  if (!count) {
    handlers_.on_closed();
    return;
  }
  if (*count > 0 && *count < buffer_size) {
    await_input();
    return;
  }
  read_pause_.expires_after(pause_in_flood);
  read_pause_.async_wait([weak = weak_from_this()](const boost::system::error_code&) {
    if (const auto self = weak.lock()) {
      self->await_input();
    }
  });
}

void ClientConnection::send(std::string line) {
  unread_for();
  unsent_.push_back({Time::now(), std::move(line)});
  if (!awaits_room_) {
    flush();
  }
}

void ClientConnection::flush() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    UnreadLine& line = unsent_.front();
    while (!line.unsent.empty()) {
      const int before = kernel_backlog();
      const auto count =
          ::send(socket_.native_handle(), line.unsent.data(), line.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0) {
        // After any other failure the line just stays unread.
        awaits_room_ = errno == EAGAIN;
        if (awaits_room_) {
          await_room();
        }
        return;
      }
      line.unsent.erase(0, static_cast<std::size_t>(count));
      line.backlog += std::max(kernel_backlog() - before, 0);
    }
    unread_.push_back(line);
  }
}

void ClientConnection::await_room() {
  socket_.async_wait(boost::asio::posix::descriptor_base::wait_write,
                     [weak = weak_from_this()](const boost::system::error_code&) {
                       if (const auto self = weak.lock()) {
                         self->awaits_room_ = false;
                         self->flush();
                       }
                     });
}

std::chrono::nanoseconds ClientConnection::unread_for() {
  // The lines that account for the kernel's backlog are the newest. All before them have been read.
  auto oldest = unread_.end();
  for (int left = kernel_backlog() - (unsent_.empty() ? 0 : unsent_.front().backlog);
       oldest != unread_.begin() && left > 0;) {
    left -= (--oldest)->backlog;
  }
  unread_.erase(unread_.begin(), oldest);
  const auto& lines = unread_.empty() ? unsent_ : unread_;
  return lines.empty() ? Time::duration::zero() : Time::now() - lines.front().queued;
}

int ClientConnection::kernel_backlog() {
  int backlog = 0;
  return ::ioctl(socket_.native_handle(), SIOCOUTQ, &backlog) == 0 ? backlog : 0;
}

void ClientConnection::finish_if_hung_up() {
  pollfd hang_up{socket_.native_handle(), POLLRDHUP, 0};
  if (::poll(&hang_up, 1, 0) <= 0 || (hang_up.revents & POLLRDHUP) == 0) {
    return;
  }
  const auto self = shared_from_this();  // The owner lets go in on_closed.
  // No more can arrive, so the socket's buffer bounds this.
  while (deliver_lines().value_or(0) > 0) {
  }
  handlers_.on_closed();
}

}  // namespace leasehold::cli
