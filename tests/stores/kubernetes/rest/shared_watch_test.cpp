#include "catch.hpp"
#include "fake_server.hpp"

#include <atomic>

namespace test {
namespace {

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

}  // namespace
}  // namespace test
