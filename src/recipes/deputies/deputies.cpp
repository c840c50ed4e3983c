#include <leasehold/deputies.hpp>
#include <leasehold/lock.hpp>

#include "recipes/deputies/datagram.hpp"
#include "recipes/deputies/offers.hpp"
#include "recipes/deputies/peer_address.hpp"

#include <poll.h>

#include <algorithm>
#include <tuple>

namespace leasehold {

std::vector<Deputy> deputies_of(const core::Record& lease) {
  auto named = core::detail::deputies_named_in(lease);
  std::vector<Deputy> deputies;
  std::ranges::transform(core::detail::offers_in(lease), std::back_inserter(deputies), [&](const auto& offer) {
    return Deputy{offer.identity, offer.contact.address, std::erase(named, offer.instance) > 0};
  });
  std::ranges::transform(named, std::back_inserter(deputies),
                         [](auto instance) { return Deputy{detail::to_hex(instance), {}, true}; });
  std::ranges::sort(deputies, {}, [](const Deputy& each) { return std::tuple{!each.named, each.identity}; });
  return deputies;
}

Finding try_peer_address(const Lock& lease, const std::string& peer_address) {
  using Verdict = Finding::Verdict;
  const auto finding = [](Verdict verdict, std::string detail) {
    return Finding{verdict, "peer address", std::move(detail)};
  };
  try {
    const detail::PeerKeys keys;
    const detail::BoundSocket socket{
        detail::with_default_host(detail::checked_peer_address(peer_address), lease.local_address())};
    const std::string where = "UDP on " + detail::to_string(socket.address);
    socket.send("leasehold doctor", socket.address);
    if (pollfd readable{socket.descriptor.get(), POLLIN, 0}; ::poll(&readable, 1, 1000) != 1) {
      return finding(Verdict::failed, where + " does not even arrive from this machine. Look at its firewall.");
    }
    return socket.address.address().is_loopback()
               ? finding(Verdict::warning, where +
                                               " works, but only replicas on this machine can reach it. For "
                                               "others, give a peer address that they can.")
               : finding(Verdict::ok, where + " works here. Any NetworkPolicy must let the other replicas reach it");
  } catch (const Error& error) {
    // As it is beside a running replica that has these flags.
    const bool is_taken =
        std::string_view{error.what()}.find(std::generic_category().message(EADDRINUSE)) != std::string_view::npos;
    return finding(is_taken ? Verdict::warning : Verdict::failed, error.what());
  }
}

}  // namespace leasehold
