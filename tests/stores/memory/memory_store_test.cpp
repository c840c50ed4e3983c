#include <leasehold/heartbeat.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"
#include "store_contract.hpp"

namespace test {
namespace {

StoreUnderTest memory_store() {
  leasehold::testing::MemoryStore store;
  return {
      leasehold::StoreSource{[store](const leasehold::LockContext& context) { return store.open(context.executor); }},
      [store]() mutable { store.erase("x"); }};
}

TEST_CASE("the memory store keeps the contract of a store") { check_store_contract(memory_store()); }

TEST_CASE("an elector in memory can be stopped or destroyed at any moment") { check_elector_lifetimes(memory_store); }

TEST_CASE("a membership can be tested in a sandbox") {
  leasehold::testing::Sandbox sandbox;
  const leasehold::Logger quiet{leasehold::LogLevel::off};
  leasehold::Heartbeat heartbeat{sandbox.open("a")->labelled_lock("a", {{"app", "x"}}), {}, {.logger = quiet}};
  leasehold::Membership group{sandbox.open()->select("app=x")};
  heartbeat.async_run([](auto) {});
  group.async_run([](auto) {});
  sandbox.advance(1min);
  CHECK(group.members().value().size() == 1);
  {
    const auto cut = sandbox.partition("a");
    sandbox.advance(12s);
    CHECK((!heartbeat.alive() && group.members().value().size() == 1));
    sandbox.advance(4s);
    CHECK(group.members().value().empty());
  }
  sandbox.advance(2s);
  CHECK((heartbeat.alive() && group.members().value().size() == 1));
}

}  // namespace
}  // namespace test
