#include "catch.hpp"
#include "fake_server.hpp"
#include "server_scripts.hpp"

namespace test {
namespace {

using leasehold::Errc;

TEST_CASE("a 429 gets the advice that its evidence supports, and a Retry-After that is a date counts") {
  std::string answer;
  const FakeServer server{[&](Peer& peer, const std::string&) { return peer.write(answer); }};
  Connected client{server.config()};

  answer = http_response(429, R"({"kind":"Status","message":"storage is (re)initializing"})",
                         "X-Kubernetes-Pf-Flowschema-Uid: 1\r\n");
  CHECK_THAT(client.try_read(), contains("filling its cache") && !contains("FlowSchema"));

  answer = http_response(429, "slow down",
                         "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:50:07 GMT\r\n");
  const auto failure = failure_in(client.lease.read());
  CHECK(failure.retry_after == 30s);
  CHECK_THAT(failure.diagnostic, !contains("FlowSchema"));
}

TEST_CASE("only the API server can say that a Lease is missing") {
  const auto reply_to = [](const std::string& bytes) {
    return Connected{FakeServer{answering(bytes)}.config()}.lease.read();
  };
  CHECK(is_missing(reply_to(http_response(404, R"({"kind":"Status","details":{"kind":"leases"}})"))));
  CHECK(failure_in(reply_to(http_response(404, R"({"kind":"Status","details":{}})"))).code == Errc::rejected);
  CHECK(failure_in(reply_to(http_response(404, "<html>Not Found</html>"))).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(200, "{}"))).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(200, lease_json).substr(0, 60))).code == Errc::unreachable);
  CHECK(failure_in(reply_to("SSH-2.0-OpenSSH\r\n\r\n")).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(504, R"({"status":"Failure"})"))).maybe_applied);
  CHECK(failure_in(reply_to(http_response(429, "Too many requests", "Retry-After: 3\r\n"))).retry_after == 3s);
}

}  // namespace
}  // namespace test
