#include <leasehold/background_elector.hpp>
#include <leasehold/background_observer.hpp>
#include <leasehold/observer.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"

#include <boost/asio/use_future.hpp>

namespace test::embedding {
namespace {

namespace asio = boost::asio;
using leasehold::BackgroundElector;
using leasehold::testing::Sandbox;

TEST_CASE("an observer finds the leader and its value, and never writes") {
  Sandbox sandbox;
  std::vector<leasehold::Leader> seen;
  leasehold::Observer observer{sandbox.lock("x", "observer"), [&](const auto& leader) { seen.push_back(leader); }};
  auto run = observer.async_run(asio::use_future);
  const leasehold::BackgroundObserver other{sandbox.lease("x", "other")};
  sandbox.advance(1min);
  CHECK_FALSE(sandbox.store().get("x"));
  {
    BackgroundElector elector{sandbox.lease("x"), {}, {.identity = "me", .value = "10.0.0.1:80"}};
    CHECK(other.wait_for_leader(1min).value == "10.0.0.1:80");
    sandbox.advance();
    elector.publish("10.0.0.2:80");
    sandbox.advance();
    CHECK(observer.leader().value == "10.0.0.2:80");
    CHECK_THAT(error_from([&] { elector.publish(std::string(1025, 'x')); }), contains("1024"));
  }
  sandbox.advance(1min);
  CHECK(seen == std::vector<leasehold::Leader>{{"me", "10.0.0.1:80"}, {"me", "10.0.0.2:80"}, {}});
  CHECK(sandbox.holder("x").empty());
  observer.stop();
  CHECK_NOTHROW(run.get());
}

}  // namespace
}  // namespace test::embedding
