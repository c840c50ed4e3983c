// Shares partitions out among the live replicas. Usage: partitions IDENTITY COUNT
//
// Each partition has a Lease, so it never has two owners. The membership only decides who campaigns for which, so a
// wrong view of it can delay a partition but cannot double it.

#include <leasehold/kubernetes/heartbeat.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/leasehold.hpp>
#include <leasehold/membership.hpp>

#include <algorithm>
#include <bit>
#include <deque>
#include <iostream>

namespace {

/// Rendezvous hashing: when a member comes or goes, only its own share moves.
std::string owner_of(std::size_t partition, const std::vector<leasehold::Member>& members) {
  const auto weight = [&](const leasehold::Member& member) {
    std::uint64_t hash = partition;  // Not std::hash, on which two builds may disagree.
    for (const char letter : member.identity + "....") {
      hash = std::rotl((hash ^ static_cast<unsigned char>(letter)) * 0x9e3779b97f4a7c15, 29);
    }
    return hash;
  };
  return members.empty() ? "" : std::ranges::max(members, {}, weight).identity;
}

leasehold::Callbacks announcing(const std::string& partition) {
  return {[partition](const leasehold::Term&) { std::cerr << "serving " + partition + "\n"; },
          [partition](leasehold::StopReason) { std::cerr << "leaving " + partition + "\n"; }};
}

void serve(const std::string& identity, std::size_t count) {
  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(), leasehold::load_config()};
  std::deque<leasehold::Elector> partitions;
  while (partitions.size() < count) {
    const auto name = "orders-" + std::to_string(partitions.size());
    partitions.emplace_back(leasehold::LeaseLock{client, name}, announcing(name),
                            leasehold::Options{.identity = identity, .start_withdrawn = true});
    partitions.back().async_run([](auto...) {});
  }

  leasehold::Heartbeat heartbeat{
      client, "orders-member-" + identity, {}, {.identity = identity, .metadata = {{{"member-of", "orders"}}}}};
  std::optional<leasehold::Membership> group;
  const auto rebalance = [&](const leasehold::MembershipUpdate&) {
    // While the members are unknown, each partition stays as it is.
    const auto members = group->members();
    for (std::size_t index = 0; members && index < count; ++index) {
      owner_of(index, *members) == identity ? partitions[index].rejoin() : partitions[index].withdraw();
    }
  };
  group.emplace(leasehold::LeaseDirectory{client, {.labels = "member-of=orders"}}, rebalance);
  heartbeat.async_run([](auto...) {});
  group->async_run([](auto...) {});

  boost::asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) {
    heartbeat.stop();
    group->stop();
    std::ranges::for_each(partitions, &leasehold::Elector::stop);
  });
  io.run();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: partitions IDENTITY COUNT\n";
    return 2;
  }
  serve(words[1], std::stoul(words[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
