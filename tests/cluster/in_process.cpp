// The library itself against the real server, so that the sanitizers see it there too.

#include <leasehold/background_elector.hpp>
#include <leasehold/background_observer.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/kubernetes/heartbeat.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>
#include <leasehold/kubernetes/store.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/nomad/store.hpp>
#include <leasehold/nomad/variable_lock.hpp>

#include "catch.hpp"
#include "control_plane.hpp"
#include "lock_driver.hpp"
#include "nomad_cluster.hpp"
#include "sockets.hpp"
#include "store_contract.hpp"

#include <deque>

namespace test {
namespace {

StoreUnderTest real_store() {
  const Namespace space;
  return {leasehold::kubernetes_store(ControlPlane::shared().admin_config(), {space.name()}),
          [space] { space.delete_lease(); }};
}

TEST_CASE("Kubernetes keeps the contract of a store") { check_store_contract(real_store()); }

TEST_CASE("an elector on the real server can be stopped or destroyed at any moment") {
  check_elector_lifetimes(real_store);
}

StoreUnderTest nomad_store() {
  static int count = 0;
  const auto prefix = "leasehold/store-" + std::to_string(++count) + "/";
  static const auto token = NomadCluster::shared().new_token(
      R"(namespace "default" { variables { path "leasehold/*" { capabilities = ["read", "write", "destroy"] } } })");
  auto config = NomadCluster::shared().config();
  config.token = token;
  return {.source = leasehold::nomad_store(config, {prefix}),
          .erase = [prefix] { NomadCluster::shared().call("DELETE", "/v1/var/" + prefix + "x"); },
          .skips_states = true,
          .compares_uids = false};
}

TEST_CASE("Nomad keeps the contract of a store", "[nomad]") { check_store_contract(nomad_store()); }

TEST_CASE("an elector on Nomad can be stopped or destroyed at any moment", "[nomad]") {
  check_elector_lifetimes(nomad_store);
}

void check_background(const leasehold::LockSource& source) {
  const leasehold::BackgroundObserver observer{source};
  std::optional<leasehold::BackgroundElector> first{std::in_place, source, leasehold::Callbacks{},
                                                    leasehold::Options{.identity = "a", .value = "here"}};
  const auto token = first->wait_for_term(1min).value().token();
  CHECK(observer.wait_for_leader(1min) == leasehold::Leader{"a", "here"});
  const leasehold::BackgroundElector second{source};
  first.reset();
  CHECK(second.wait_for_term(1min).value().token() > token);
}

TEST_CASE("background electors and observers work on the real server") {
  check_background(leasehold::lease(ControlPlane::shared().admin_config(), "x", {Namespace{}.name()}));
}

TEST_CASE("background electors and observers work on Nomad", "[nomad]") {
  check_background(leasehold::nomad::variable(NomadCluster::shared().config(), "background"));
}

TEST_CASE("electors that join a shared watch late, or leave it, miss nothing") {
  const Namespace space;
  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(), ControlPlane::shared().admin_config()};
  // With so long a period, only the watch can tell a follower of a release.
  const leasehold::Options options{.timings = {3h, 2h, 1h}};
  std::deque<leasehold::Elector> electors;
  for (int index = 0; index < 60; ++index) {
    electors
        .emplace_back(leasehold::LeaseLock{client, "x" + std::to_string(index % 20), {space.name()}},
                      leasehold::Callbacks{}, options)
        .async_run([](auto) {});
    io.run_for(std::chrono::milliseconds{index % 5});
  }
  for (int round = 0; round < 3; ++round) {
    run_until(io, [&] {
      return std::ranges::count_if(electors, [](const auto& each) {
               return each.status().state == leasehold::Status::State::leading;
             }) == 20;
    });
    for (auto& elector : electors) {
      elector.leading() ? elector.stop() : void();
    }
    io.poll();
  }
  io.run();
  CHECK(std::ranges::all_of(electors, [](const auto& each) { return each.status().counters.terms_started == 1; }));
}

TEST_CASE("a heartbeat and an elector put their metadata on their Leases, and a membership follows them") {
  const Namespace space;
  boost::asio::io_context io;
  auto config = ControlPlane::shared().admin_config();
  config.namespace_name = space.name();
  const leasehold::Client client{io.get_executor(), config};
  const leasehold::Metadata metadata{{{"app", "x"}}, {{"address", "here"}}, {{"v1", "Pod", "a", "1234"}}};
  std::vector<bool> liveness;
  const auto store = leasehold::kubernetes_store(config, {.metadata = metadata}).open({client.get_executor()});
  leasehold::Heartbeat heartbeat{store->labelled_lock("x", {}),
                                 {[&](bool alive) { liveness.push_back(alive); }},
                                 {.identity = "a", .timings = {60s, 50s, 50ms}}};
  leasehold::Elector elector{leasehold::LeaseLock{client, "y", {.metadata = metadata}}};
  leasehold::Membership group{leasehold::LeaseDirectory{client, {"app=x"}}};
  CHECK_FALSE(group.members());
  const auto await_members = [&](std::size_t count) {
    run_until(io, [&] { return group.members() && group.members()->size() == count; });
  };
  heartbeat.async_run([](auto) {});
  elector.async_run([](auto) {});
  group.async_run([](auto) {});
  await_members(2);
  CHECK(group.members()->front().identity == "a");

  space.patch_lease(R"({"metadata":{"labels":{"app":null,"theirs":"kept"}}})");
  await_members(1);
  await_members(2);
  CHECK(space.lease()["metadata"]["labels"] == Json{{"app", "x"}, {"theirs", "kept"}});
  for (const char* name : {"/x", "/y"}) {
    Json stored = ControlPlane::shared().must("GET", space.leases() + name)["metadata"];
    CHECK((stored["annotations"]["address"] == "here" && stored["ownerReferences"].size() == 1));
  }
  CHECK(heartbeat.alive());
  heartbeat.stop();
  elector.stop();
  await_members(0);
  group.stop();
  io.run();
  CHECK(liveness == std::vector{true, false});
  CHECK(space.lease()["code"] == 404);
}

TEST_CASE("a pod finds its cluster, also by a bare IPv6 address") {
  const std::string address = GENERATE("127.0.0.1", "::1");
  const auto& plane = ControlPlane::shared();
  const Namespace space;
  const Listener service{[&](Peer& client) { client.splice(*Peer::dial(plane.port())); }, address};
  const Scratch files;
  files.write("account/token", space.new_account("pod"));
  files.write("account/ca.crt", plane.authority().certificate);
  files.write("account/namespace", space.name());
  const Variable home{"HOME", files / "home"};
  const Variable list{"KUBECONFIG", std::nullopt};
  const Variable pod_namespace{"POD_NAMESPACE", std::nullopt};
  const Variable host{"KUBERNETES_SERVICE_HOST", address};
  const Variable port{"KUBERNETES_SERVICE_PORT", std::to_string(service.port())};

  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(),
                                 leasehold::load_config({.service_account_directory = files / "account"})};
  record_in(LockDriver{io, std::make_unique<leasehold::LeaseLock>(client, "x")}.write({.spec = {.holder = "pod"}}));
  CHECK(space.holder() == "pod");
}

}  // namespace
}  // namespace test
