#include "catch.hpp"
#include "fake_server.hpp"

namespace test {
namespace {

TEST_CASE("a strategy that would crash an alpha server is never sent to it") {
  const FakeServer server{[](Peer& peer, const std::string& request) {
    if (request.starts_with("GET /apis/coordination.k8s.io ")) {
      return peer.write(http_response(200, R"({"kind":"APIGroup","versions":[{"version":"v1alpha2"}]})"));
    }
    const bool asks_resources = request.starts_with("GET /apis/coordination.k8s.io/v1alpha2 ");
    return peer.write(asks_resources
                          ? http_response(200, R"({"kind":"APIResourceList","resources":[{"name":"leasecandidates"}]})")
                          : http_response(500, ""));
  }};
  Connected client{server.config()};
  const leasehold::LeaseCandidate candidate{.binary_version = "1.0.0", .strategy = "example.com/x"};
  const auto store = leasehold::LeaseLock{client.client, "x", {.candidate = candidate}}.make_candidate_store("a");
  std::optional<core::Failure> failure;
  const auto write =
      store->write({}, {30s}, [&](const core::CandidateReply& reply) { failure = std::get<core::Failure>(reply); });
  run_until(client.io, [&] { return failure.has_value(); });
  CHECK_THAT(failure->diagnostic, contains("would crash"));
  CHECK_THAT(server.requests().back(), !contains("PUT"));
}

TEST_CASE("LeaseCandidates are used in v1 where it has them") {
  const FakeServer server{[](Peer& peer, const std::string& request) {
    const bool asks_group = request.starts_with("GET /apis/coordination.k8s.io ");
    return peer.write(
        http_response(200, asks_group ? R"({"kind":"APIGroup","versions":[{"version":"v1"},{"version":"v1beta1"}]})"
                                      : R"({"kind":"APIResourceList","resources":[{"name":"leasecandidates"}]})"));
  }};
  Connected client{server.config()};
  const leasehold::LeaseCandidate candidate{.binary_version = "1.0.0", .strategy = "example.com/x"};
  const auto store = leasehold::LeaseLock{client.client, "x", {.candidate = candidate}}.make_candidate_store("a");
  bool answered = false;
  const auto read = store->read({30s}, [&](const auto&) { answered = true; });
  run_until(client.io, [&] { return answered; });
  CHECK_THAT(server.requests().back(),
             contains("GET /apis/coordination.k8s.io/v1/namespaces/default/leasecandidates/a"));
}

}  // namespace
}  // namespace test
