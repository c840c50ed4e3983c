#include "http/request_limiter.hpp"

#include "catch.hpp"
#include "fake_server.hpp"

#include <deque>

namespace test::crowding {
namespace {

namespace http = leasehold::detail::http;
using http::Priority;

struct Caller final : http::RequestLimiter::Entry {
  Caller(std::string& story, std::string label, Priority priority, std::uint64_t sender)
      : told{story}, name{std::move(label)}, asks{.priority = priority, .sender = sender} {}

  http::Request& request() override { return asks; }
  void admitted() override { told += name.empty() ? "" : name + " "; }
  void overtaken() override { told += "-" + name + " "; }

  std::string& told;
  std::string name;
  http::Request asks;
};

struct Room {
  Caller& enter(const std::string& name, Priority priority, std::uint64_t sender = 0) {
    limiter.enter(callers.emplace_back(story, name, priority, sender));
    return callers.back();
  }

  void fill() {
    while (callers.size() < http::RequestLimiter::count) {
      enter("", Priority::urgent);
    }
  }

  http::RequestLimiter limiter;
  std::string story;
  std::deque<Caller> callers;
};

TEST_CASE("renewals go before acquisitions, and Events last") {
  Room room;
  room.fill();
  room.enter("event", Priority::background);
  room.enter("claim", Priority::normal);
  room.enter("renewal", Priority::urgent);
  CHECK(room.story.empty());
  for (Caller& caller : room.callers) {
    room.limiter.leave(caller);
  }
  CHECK(room.story == "renewal claim event ");
}

TEST_CASE("a resend takes the place of a request that never left, and needs no fresh connection") {
  Room room;
  room.fill();
  room.enter("a1", Priority::urgent, 1);
  room.enter("b", Priority::urgent, 2);
  Caller& resend = room.callers.emplace_back(room.story, "a2", Priority::urgent, 1);
  resend.asks.fresh_connection = true;
  room.limiter.enter(resend, http::RequestLimiter::Time::now() + 1s);
  room.limiter.leave(room.callers[0]);
  room.limiter.leave(room.callers[1]);
  CHECK(room.story == "-a1 a2 b ");
  CHECK_FALSE(resend.asks.fresh_connection);
}

TEST_CASE("requests that are repeated give way, but for the oldest half") {
  Room room;
  for (std::uint64_t sender = 1; sender <= http::RequestLimiter::count; ++sender) {
    room.limiter.enter(room.callers.emplace_back(room.story, std::to_string(sender), Priority::urgent, sender),
                       http::RequestLimiter::Time::now() + 1ms * sender);
  }
  room.story.clear();
  for (std::uint64_t sender = 1; sender <= http::RequestLimiter::count; ++sender) {
    room.limiter.enter(room.callers.emplace_back(room.story, "", Priority::urgent, sender),
                       http::RequestLimiter::Time::now() + 1s);
  }
  CHECK(room.story == "-9 -10 -11 -12 -13 -14 -15 -16 ");
}

TEST_CASE("one slow Lease does not hold up the rest") {
  const FakeServer server{[](Peer& peer, const std::string& request) {
    if (request.find("/slow") != std::string::npos) {
      peer.wait_for_close();
    }
    return peer.write(http_response(200, lease_json));
  }};
  Connected client{server.config()};
  leasehold::LeaseLock slow{client.client, "slow"};
  std::vector<leasehold::Operation> hanging;
  std::string diagnostic;
  const auto crowd_out = [&](std::size_t more) {
    while (more-- > 0) {
      const auto sent = server.requests().size();
      hanging.push_back(
          slow.read({1h, true, true}, [&](const core::Reply& reply) { diagnostic = failure_in(reply).diagnostic; }));
      run_until(client.io, [&] { return server.requests().size() > sent; });
    }
    client.io.run_for(150ms);  // Only a request that has had some time can be made to give way.
    return client.try_read();
  };
  CHECK(crowd_out(http::RequestLimiter::count) == "no error");
  CHECK_THAT(diagnostic, contains("is unreachable, or too slow"));
  // By now the server has answered something.
  CHECK(crowd_out(1) == "no error");
  CHECK_THAT(diagnostic, contains("is not keeping up"));
}

}  // namespace
}  // namespace test::crowding
