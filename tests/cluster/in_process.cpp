// The library itself against the real server, so that the sanitizers see it there too.

#include <leasehold/kubernetes/lease_lock.hpp>

#include "catch.hpp"
#include "conformance.hpp"
#include "control_plane.hpp"
#include "lock_driver.hpp"
#include "sockets.hpp"

namespace test {
namespace {

Store real_store() {
  const Namespace space;
  return {[space](boost::asio::io_context& io) {
            const leasehold::Client client{io.get_executor(), ControlPlane::shared().admin_config()};
            return std::make_unique<leasehold::LeaseLock>(client, "x", leasehold::LeaseOptions{space.name()});
          },
          [space] { space.delete_lease(); }};
}

TEST_CASE("a LeaseLock keeps the contract of Lock") { check_lock_contract(real_store()); }

TEST_CASE("an elector on the real server can be stopped or destroyed at any moment") {
  check_elector_lifetimes(real_store);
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
