#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/metrics.hpp>
#include <leasehold/nomad/variable_lock.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"
#include "http/request_limiter.hpp"

#include <deque>
#include <thread>

namespace test::crowding {
namespace {

namespace http = leasehold::detail::http;
using http::Priority;

struct Caller final : http::RequestLimiter::Entry {
  Caller(std::string& story, std::string label, Priority priority, std::uint64_t sender)
      : told{story}, name{std::move(label)}, asks{.priority = priority, .sender = sender} {}

  http::Request& request() override { return asks; }
  void admitted(bool /*after_reply*/) override { told += name.empty() ? "" : name + " "; }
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
    room.limiter.leave(caller, true);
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
  room.limiter.leave(room.callers[0], true);
  room.limiter.leave(room.callers[1], true);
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

TEST_CASE("a collector needs a selector") {
  const FakeServer server;
  const Connected client{server.config()};
  const auto collect = [&](const std::string& labels) {
    return error_from([&] {
      const leasehold::Membership group{leasehold::LeaseDirectory{client.client, {labels}}, {}, {.collect_after = 1h}};
    });
  };
  CHECK_THAT(collect(""), contains("Select the group by a label"));
  CHECK(collect("a=b") == "no error");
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
  while (hanging.size() < http::RequestLimiter::count) {
    hanging.push_back(
        slow.read({1h, true, true}, [&](const core::Reply& reply) { diagnostic = failure_in(reply).diagnostic; }));
  }
  run_until(client.io, [&] { return server.requests().size() == hanging.size(); });
  client.io.run_for(150ms);  // Only a request that has had some time can be made to give way.
  CHECK(client.try_read() == "no error");
  CHECK_THAT(diagnostic, contains("is not keeping up"));
}

TEST_CASE("a starting server's refusals do not split a shared watch") {
  std::atomic<bool> starting = true;
  const FakeServer server{[&](Peer& peer, const std::string& request) {
    if (starting) {
      return peer.write(http_response(403, R"({"kind":"Status","message":"User cannot list"})"));
    }
    return peer.write(request.find("watch=1") == std::string::npos ? http_response(200, empty_list_json)
                                                                   : std::string{chunked_head});
  }};
  Connected client{server.config()};
  const auto watch_all = [&] {
    std::vector<leasehold::Operation> watches;
    const auto answers = std::make_shared<std::size_t>();
    while (watches.size() < 40) {
      leasehold::LeaseLock lock{client.client, "x" + std::to_string(watches.size())};
      watches.push_back(lock.watch({30s}, [answers](const core::Reply&) { ++*answers; }));
    }
    run_until(client.io, [&] { return *answers == watches.size(); });
    return watches;
  };
  const auto refused = watch_all();
  starting = false;
  const auto before = server.requests().size();
  const auto watches = watch_all();
  CHECK(server.requests().size() - before <= 10);
}

TEST_CASE("watches by name move to the namespace's only once that works") {
  std::atomic<int> open_by_name = 0;
  std::atomic<bool> lists_all = false;
  const FakeServer server{[&](Peer& peer, const std::string& request) {
    const bool by_name = request.find("fieldSelector") != std::string::npos;
    if (request.find("watch=1") == std::string::npos) {
      return peer.write(by_name || lists_all ? http_response(200, empty_list_json) : http_response(500, "{}"));
    }
    const auto event = http_chunk(R"({"type":"ADDED","object":)" + lease_json + "}\n");
    open_by_name += by_name ? 1 : 0;
    peer.write(std::string{chunked_head} + (by_name ? "" : event));
    peer.wait_for_close();
    open_by_name -= by_name ? 1 : 0;
    return false;
  }};
  Connected client{server.config()};
  CHECK(is_missing(client.lease.watch()));
  std::vector<leasehold::Operation> others;
  int failures = 0;
  const auto watch_another = [&] {
    leasehold::LeaseLock lock{client.client, "x" + std::to_string(others.size())};
    others.push_back(lock.watch(
        {30s}, [&](const core::Reply& reply) { failures += std::holds_alternative<core::Failure>(reply) ? 1 : 0; }));
  };
  while (others.size() < 3) {
    watch_another();
  }
  run_until(client.io, [&] { return open_by_name == 4; });
  watch_another();
  run_until(client.io, [&] { return failures > 0; });
  REQUIRE(failures == 1);

  lists_all = true;
  watch_another();
  run_until(client.io, [&] { return open_by_name == 0; });
  CHECK(is_missing(client.lease.next_event()));
  CHECK(record_in(client.lease.next_event()).spec.holder == "a");
}

TEST_CASE("the last follower of a namespace's watch goes back to its name when that ends") {
  std::atomic<bool> by_name = false;
  std::atomic<int> whole = 0;
  const FakeServer server{[&](Peer& peer, const std::string& request) {
    if (request.find("watch=1") == std::string::npos) {
      return peer.write(http_response(200, empty_list_json));
    }
    by_name = by_name || request.find("%3Dlast") != std::string::npos;
    if (request.find("fieldSelector") != std::string::npos) {
      return peer.write(std::string{chunked_head});
    }
    ++whole;
    return peer.write(std::string{chunked_head} + http_chunk(""));
  }};
  Connected client{server.config()};
  std::vector<leasehold::Operation> others;
  while (others.size() < 4) {
    leasehold::LeaseLock lock{client.client, "x" + std::to_string(others.size())};
    others.push_back(lock.watch({30s}, [](const core::Reply&) {}));
  }
  leasehold::LeaseLock last{client.client, "last"};
  leasehold::Operation again;
  const auto first = last.watch({30s}, [&](const core::Reply& reply) {
    if (std::holds_alternative<core::Failure>(reply)) {
      again = last.watch({30s}, [](const core::Reply&) {});
    }
  });
  others.clear();
  run_until(client.io, [&] { return by_name || whole > 1; });
  CHECK(whole == 1);
}

TEST_CASE("selectors and metadata are checked as the server checks them") {
  for (const char* good : {"", "a=b", "a.b/c==d, e!=, !f, g", "a in (b, c),d notin (e)", "a>1"}) {
    CHECK_NOTHROW(leasehold::LeaseDirectory::validate_labels(good));
  }
  for (const char* bad : {",", "a=b,", "a=b=c", "a b", "a in b", "a in (b", "=b", "a=b&watch=1", "a=\n"}) {
    CHECK_THROWS_WITH(leasehold::LeaseDirectory::validate_labels(bad), contains("is not a label selector"));
  }
  const auto refusal = [](const leasehold::Metadata& metadata) { return error_from([&] { validate(metadata); }); };
  CHECK(refusal({{{"example.com/a", ""}}, {{"B", "any text"}}, {{"v1", "Pod", "a", "1"}}}) == "no error");
  CHECK_THAT(refusal({{{"a b", "c"}}}), contains("not a valid key"));
  CHECK_THAT(refusal({{{"a", std::string(64, 'c')}}}), contains("not a valid label value"));
  CHECK_THAT(refusal({{}, {{"leasehold/holder", ""}}}), contains("reserved"));
  CHECK_THAT(refusal({{}, {}, {{"v1", "Pod", "a"}}}), contains("incomplete"));
}

TEST_CASE("metrics escape their labels, and tell two Leases of one name apart") {
  const std::vector<leasehold::Status> statuses{{.lease = "a/x"}, {.lease = "b/x"}, {.lease = "a/q\"\\\n"}};
  CHECK_THAT(to_prometheus(statuses),
             contains("status{name=\"a/x\"} 0\nleader_election_master_status{name=\"b/x\"} 0\n") &&
                 contains(R"({name="q\"\\?"})"));
}

TEST_CASE("only Nomad can say that a Variable is missing, and its errors never repeat the token") {
  const auto read = [](const std::string& response) {
    const Listener server{[&](Peer& peer) { peer.read_request().empty() || peer.write(response); }};
    boost::asio::io_context io;
    const leasehold::nomad::Client client{
        io.get_executor(), {.address = "http://127.0.0.1:" + std::to_string(server.port()), .token = "very-secret"}};
    return LockDriver{io, std::make_unique<leasehold::nomad::VariableLock>(client, "x")}.read();
  };
  CHECK(is_missing(read(http_response(404, "variable not found", "x-NOMAD-index: 5\r\n"))));
  for (const auto& nonsense : {http_response(404, "Not Found"), http_response(200, "{}"), http_response(200, "<html>"),
                               http_response(307, "")}) {
    CHECK(failure_in(read(nonsense)).code == leasehold::Errc::bad_reply);
  }
  const auto failure = failure_in(read("HTTP/1.1 500 \r\nContent-Type: text/plain\r\n\r\nno leader for very-secret"));
  CHECK(failure.maybe_applied);
  CHECK_THAT(failure.diagnostic, contains("no leader for ***") && !contains("secret"));
}

}  // namespace
}  // namespace test::crowding
