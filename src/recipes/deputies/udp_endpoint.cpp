#include "recipes/deputies/udp_endpoint.hpp"

#include "recipes/deputies/peer_socket.hpp"

#include <fstream>
#include <optional>
#include <utility>

namespace leasehold::detail {
namespace {

std::uint64_t this_machine() {
  std::string boot_id;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot_id;
  return fnv1a(boot_id);
}

class UdpEndpoint final : public PeerEndpoint {
 public:
  UdpEndpoint(PeerAddress wanted, Receiver receiver) : wanted_{std::move(wanted)}, receiver_{std::move(receiver)} {}

  void listen(const std::string& local_address) override {
    if (!socket_) {
      keys_.emplace();
      socket_ = PeerSocket::at(with_default_host(wanted_, local_address));
      contact_ = {to_string(socket_->bound().address), keys_->public_key(), this_machine()};
    }
  }

  void go_deaf() override {
    PeerSocket::between_datagrams([this] { is_deaf_ = true; });
  }

  [[nodiscard]] const core::detail::Contact& contact() const override { return contact_; }

  std::unique_ptr<Channel> open(const Ends& ends, const std::string& key) override {
    return std::make_unique<UdpChannel>(*this, ends, keys_->shared_with(key));
  }

 private:
  class UdpChannel final : public Channel {
   public:
    UdpChannel(UdpEndpoint& endpoint, const Ends& ends, const std::optional<PairKey>& key)
        : endpoint_{endpoint},
          key_{key},
          expectation_{key ? endpoint.socket_->expect(ends, *key, std::bind_front(&UdpEndpoint::receive, &endpoint))
                           : Operation{}} {}

    void send(const std::string& address, const core::detail::PeerMessage& message) override {
      if (const auto to = parse_peer_address(address); to && key_) {
        endpoint_.socket_->bound().send(seal_datagram({message, ++endpoint_.sequence_}, *key_), *to);
      }
    }

   private:
    UdpEndpoint& endpoint_;
    std::optional<PairKey> key_;
    Operation expectation_;
  };

  void receive(const core::detail::PeerMessage& message) const {
    if (!is_deaf_) {
      receiver_(message);
    }
  }

  PeerAddress wanted_;
  Receiver receiver_;
  std::optional<PeerKeys> keys_;
  std::shared_ptr<PeerSocket> socket_;
  core::detail::Contact contact_;
  std::uint64_t sequence_ = 0;
  bool is_deaf_ = false;
};

}  // namespace

std::unique_ptr<PeerEndpoint> make_udp_endpoint(const PeerAddress& wanted, PeerEndpoint::Receiver receiver) {
  return std::make_unique<UdpEndpoint>(wanted, std::move(receiver));
}

}  // namespace leasehold::detail
