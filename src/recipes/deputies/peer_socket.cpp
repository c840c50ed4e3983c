#include "recipes/deputies/peer_socket.hpp"

#include <leasehold/core/error.hpp>

#include "support/exit_hook.hpp"
#include "support/quiet_thread.hpp"
#include "support/this_process.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <mutex>

namespace leasehold::detail {
namespace {

struct PeerSockets {
  /// Held while a socket is opened or closed, so that a port is free by the time that it can be asked for again.
  std::mutex opening;
  std::map<PeerAddress, PeerSocket> by_address;
  /// Held while a datagram is checked and passed on.
  std::mutex reading;
  bool exiting = false;
};

PeerSockets& peer_sockets() { return one_for_this_process<PeerSockets>(); }

/// Call once OpenSSL has registered its own clean-up, which no thread of ours may run into.
void stop_reading_at_exit() {
  [[maybe_unused]] static const bool registered =
      put_exit_hook_first() &&
      std::atexit([] { PeerSocket::between_datagrams([] { peer_sockets().exiting = true; }); }) == 0;
}

/// A forked child's copy belongs to threads that are not there, and is left alone.
std::function<void()> only_in_this_process(std::function<void()> code) {
  return [home = this_process(), code = std::move(code)] { home == this_process() ? code() : void(); };
}

}  // namespace

std::shared_ptr<PeerSocket> PeerSocket::at(const PeerAddress& wanted) {
  stop_reading_at_exit();
  const std::scoped_lock lock{peer_sockets().opening};
  PeerSocket& socket = peer_sockets().by_address.try_emplace(wanted, wanted).first->second;
  ++socket.users_;
  const auto use = std::make_shared<Operation>(only_in_this_process([&socket, wanted] {
    const std::scoped_lock closing{peer_sockets().opening};
    if (--socket.users_ == 0) {
      peer_sockets().by_address.erase(wanted);
    }
  }));
  return {use, &socket};
}

void PeerSocket::between_datagrams(const std::function<void()>& code) {
  const std::scoped_lock lock{peer_sockets().reading};
  code();
}

PeerSocket::PeerSocket(const PeerAddress& wanted) try
    : bound_{wanted},
      closing_{opened(above_standard_streams(::eventfd(0, EFD_CLOEXEC)), "make an eventfd")},
      reader_{start_quiet_thread([this] { read_until_closed(); })} {
} catch (const Error&) {
  throw;
} catch (const std::runtime_error& error) {
  throw Error{Errc::invalid_config, std::string{"cannot listen for other replicas: "} + error.what()};
}

PeerSocket::~PeerSocket() {
  ::eventfd_write(closing_.get(), 1);
  reader_.join();
}

Operation PeerSocket::expect(const core::detail::PeerLink::Ends& ends, const PairKey& key, Receiver receiver) {
  between_datagrams([&] { expected_[ends] = {key, std::move(receiver)}; });
  return Operation{only_in_this_process([this, ends] { between_datagrams([&] { expected_.erase(ends); }); })};
}

void PeerSocket::read_until_closed() {
  constexpr int most_in_a_row = 64;
  std::array<pollfd, 2> events{{{closing_.get(), POLLIN, 0}, {bound_.descriptor.get(), POLLIN, 0}}};
  // One byte more, so that a longer datagram is not cut to the right length.
  std::array<char, datagram_bytes + 1> bytes{};
  while (::poll(events.data(), events.size(), -1) < 0 || events[0].revents == 0) {
    for (int count = 0; count < most_in_a_row; ++count) {
      PeerAddress sender;
      auto sender_size = static_cast<socklen_t>(sender.capacity());
      const auto size = ::recvfrom(events[1].fd, bytes.data(), bytes.size(), 0, sender.data(), &sender_size);
      if (size < 0) {
        break;
      }
      pass_on({bytes.data(), static_cast<std::size_t>(size)}, sender);
    }
  }
}

void PeerSocket::pass_on(std::string_view bytes, const PeerAddress& sender) {
  auto datagram = peek_at_datagram(bytes);
  if (!datagram) {
    return;
  }
  const std::scoped_lock lock{peer_sockets().reading};
  const auto found = expected_.find(ends_of(datagram->message));
  if (found != expected_.end() && datagram->sequence > found->second.sequence && !peer_sockets().exiting &&
      is_sealed_with(bytes, found->second.key)) {
    found->second.sequence = datagram->sequence;
    datagram->message.sender = to_string(sender);
    found->second.receiver(datagram->message);
  }
}

}  // namespace leasehold::detail
