// The datagrams themselves, on loopback sockets of this test's own.

#include <leasehold/background_elector.hpp>
#include <leasehold/deputies.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "recipes/deputies/datagram.hpp"
#include "recipes/deputies/udp_endpoint.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <random>

namespace test {
namespace {

namespace wire = leasehold::detail;
using leasehold::core::detail::PeerMessage;

wire::PeerAddress loopback() { return wire::checked_peer_address("127.0.0.1"); }

PeerMessage ping(std::uint64_t number) {
  return {PeerMessage::Kind::ping,      1, 2, {3, leasehold::core::WallTime{4s}}, number, 15s,
          leasehold::core::WallTime{5s}};
}

TEST_CASE("a datagram reads back as it was, and no changed bit or other key passes its seal") {
  const wire::PeerKeys holder;
  const wire::PeerKeys deputy;
  const auto key = holder.shared_with(deputy.public_key()).value();
  const std::string bytes = seal_datagram(wire::Datagram{ping(9), 7}, key);
  CHECK(wire::peek_at_datagram(bytes).value().message == ping(9));
  CHECK(wire::peek_at_datagram(bytes).value().sequence == 7);
  CHECK(wire::is_sealed_with(bytes, deputy.shared_with(holder.public_key()).value()));
  CHECK_FALSE(wire::is_sealed_with(bytes, wire::PeerKeys{}.shared_with(holder.public_key()).value()));
  int passed = 0;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << bit % 8));
    passed += wire::is_sealed_with(changed, key) ? 1 : 0;
  }
  CHECK(passed == 0);
  // All zeros is a key whose secret everybody knows.
  for (const auto& bad : {std::string{}, std::string{"!"}, std::string{"AAAA"}, std::string(43, 'A') + "="}) {
    CHECK_FALSE(holder.shared_with(bad));
  }
}

TEST_CASE("forged, replayed, cut and random datagrams never get past the socket") {
  std::mutex mutex;
  std::vector<std::uint64_t> heard;
  const auto deputy = wire::make_udp_endpoint(loopback(), [&](const PeerMessage& message) {
    const std::scoped_lock lock{mutex};
    heard.push_back(message.number);
  });
  deputy->listen("");
  const wire::PeerKeys holder;
  const auto channel = deputy->open(ends_of(ping(0)), holder.public_key());
  const auto key = holder.shared_with(deputy->contact().key).value();
  // All that a reader of the Lease can make.
  const auto forged_key = wire::PeerKeys{}.shared_with(deputy->contact().key).value();
  const wire::BoundSocket sender{loopback()};
  const auto send = [&](const std::string& bytes) {
    sender.send(bytes, wire::checked_peer_address(deputy->contact().address));
  };

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): it must replay.
  std::vector<std::uint64_t> genuine;
  for (std::uint64_t round = 1; round <= wire::datagram_bytes; ++round) {
    const std::string next = seal_datagram(wire::Datagram{ping(round), round}, key);
    const std::string later = seal_datagram(wire::Datagram{ping(1000), 1000}, key);
    PeerMessage reflected = ping(1000);
    reflected.kind = PeerMessage::Kind::goodbye;
    std::string noise(random() % 300, '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    for (const std::string& bad : {seal_datagram(wire::Datagram{ping(1000), 1000}, forged_key), noise, later + "x",
                                   later.substr(0, round - 1), seal_datagram(wire::Datagram{reflected, 1000}, key),
                                   seal_datagram(wire::Datagram{ping(round - 1), round - 1}, key)}) {
      send(bad);
    }
    send(next);
    genuine.push_back(round);
    REQUIRE(eventually([&] {
      const std::scoped_lock lock{mutex};
      return heard.size() >= round;
    }));
  }
  const std::scoped_lock lock{mutex};
  CHECK(heard == genuine);
}

class OnLoopback {
 public:
  std::unique_ptr<leasehold::BackgroundElector> start(const std::string& identity, const std::string& address = {}) {
    const auto lease = [this](const leasehold::LockContext& context) { return store.lock(context.executor, "x"); };
    return std::make_unique<leasehold::BackgroundElector>(lease, leasehold::Callbacks{},
                                                          leasehold::Options{.identity = identity,
                                                                             .timings = {60s, 50s, 100ms},
                                                                             .logger = {leasehold::LogLevel::off},
                                                                             .ride_out = {10min, address}});
  }

  leasehold::testing::MemoryStore store;
};

TEST_CASE("electors in one process share a port, which is free again when the last has stopped") {
  OnLoopback group;
  const std::string address = wire::to_string(wire::BoundSocket{loopback()}.address);
  {
    const auto leader = group.start("a", address);
    REQUIRE(eventually([&] { return leader->status().leading(); }));
    const auto follower = group.start("b", address.substr(address.find(':')));
    REQUIRE(eventually([&] { return !leader->status().ride_out->deputies.empty(); }));
    CHECK(leasehold::deputies_of(group.store.get("x").value()).at(0).address == address);
  }
  CHECK(eventually(
      [&] { return error_from([&] { wire::BoundSocket{wire::checked_peer_address(address)}; }) == "no error"; }));
}

TEST_CASE("a port that is taken ends the run before any claim, with the cure") {
  OnLoopback group;
  const wire::BoundSocket taken{loopback()};
  const auto elector = group.start("a", wire::to_string(taken.address));
  REQUIRE(eventually([&] { return elector->status().state == leasehold::Status::State::finished; }));
  CHECK_THAT(elector->status().stuck, contains("Give the peer address another port"));
  CHECK_FALSE(group.store.get("x"));
}

TEST_CASE("a forked child can destroy its copy of an elector that has a deputy") {
  OnLoopback group;
  auto leader = group.start("a");
  REQUIRE(eventually([&] { return leader->status().leading(); }));
  const auto follower = group.start("b");
  REQUIRE(eventually([&] { return !leader->status().ride_out->deputies.empty(); }));
  const pid_t child = ::fork();
  if (child == 0) {
    leader.reset();
    ::_exit(0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  const auto late = group.start("c");
  CHECK(eventually([&] { return leader->status().ride_out->deputies.size() == 2; }));
}

}  // namespace
}  // namespace test
