// Leases and admission that others have touched, and servers that stand in the way.

#include <leasehold/elector.hpp>

#include "catch.hpp"
#include "contest.hpp"
#include "fake_server.hpp"
#include "relay.hpp"
#include "support/strings.hpp"

#include <csignal>

namespace test {
namespace {

/// A webhook that the real server calls for the Leases of one namespace.
class Webhook {
 public:
  /// Takes the Lease, and returns the review's `response`.
  using Verdict = std::function<Json(const Json& lease)>;

  Webhook(const Contest& contest, const std::string& kind, Verdict verdict) : verdict_{std::move(verdict)} {
    const Json hook{{"name", "hook.example.com"},
                    {"admissionReviewVersions", {"v1"}},
                    {"sideEffects", "None"},
                    {"clientConfig",
                     {{"url", server_.config().server},
                      {"caBundle", leasehold::detail::encode_base64(server_.authority().certificate)}}},
                    {"namespaceSelector", {{"matchLabels", {{"kubernetes.io/metadata.name", contest.name()}}}}},
                    {"rules", Json::parse(R"([{"apiGroups":["coordination.k8s.io"],"apiVersions":["v1"],)"
                                          R"("operations":["CREATE","UPDATE"],"resources":["leases"]}])")}};
    const auto& plane = ControlPlane::shared();
    plane.must("POST", "/apis/admissionregistration.k8s.io/v1/" + kind + "webhookconfigurations",
               Json{{"metadata", {{"name", contest.name()}}}, {"webhooks", Json::array({hook})}}.dump());
    REQUIRE(eventually([&] {
      static_cast<void>(plane.call("POST", contest.leases() + "?dryRun=All", R"({"metadata":{"name":"probe"}})"));
      return !server_.requests().empty();
    }));
  }

 private:
  bool review(Peer& peer, const std::string& request) const {
    const Json asked = Json::parse(request.substr(request.find("\r\n\r\n")))["request"];
    Json response = verdict_(asked["object"]);
    response["uid"] = asked["uid"];
    const Json answer{{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}};
    return peer.write(http_response(200, answer.dump(), "Content-Type: application/json\r\n"));
  }

  Verdict verdict_;
  FakeServer server_{std::bind_front(&Webhook::review, this)};
};

TEST_CASE("a webhook that rounds renewTime is named as the cause, once", "[admission]") {
  Contest contest;
  std::atomic<int> claims = 0;
  const Webhook rounding{
      contest, "mutating", [&](const Json& lease) {
        const auto time = text_of(member(lease, "spec"), "renewTime");
        const Json patch{{"op", "add"}, {"path", "/spec/renewTime"}, {"value", time.substr(0, 19) + ".000000Z"}};
        claims += time.empty() ? 0 : 1;
        return time.empty() ? Json{{"allowed", true}}
                            : Json{{"allowed", true},
                                   {"patchType", "JSONPatch"},
                                   {"patch", leasehold::detail::encode_base64(Json::array({patch}).dump())}};
      }};
  const auto& replica = contest.join();
  REQUIRE(eventually([&] { return claims >= 3; }));
  CHECK(replica.terms().empty());
  const auto log = replica.log();
  CAPTURE(log);
  CHECK_THAT(log, contains("changed renewTime") && contains("webhooks"));
  CHECK(occurrences(log, "\n") == 1);
}

TEST_CASE("a webhook's denial is not blamed on the Role, whatever its code and words", "[admission]") {
  Contest contest;
  const int code = GENERATE(400, 403, 409, 429);
  std::atomic<int> denials = 0;
  const Webhook freeze{contest, "validating", [&](const Json&) {
                         const auto words = "Leases cannot be changed during the freeze " + std::to_string(++denials);
                         return Json{{"allowed", false}, {"status", {{"code", code}, {"message", words}}}};
                       }};
  const auto& replica = contest.join();
  REQUIRE(eventually([&] { return denials > 6; }));
  CHECK_THAT(replica.log(), contains("an admission webhook denies") && contains("during the freeze") &&
                                !contains("Role") && !contains("FlowSchema"));
  CHECK(occurrences(replica.log(), "\n") == 1);
}

TEST_CASE("one bad server behind a load balancer does not keep its connections", "[admission]") {
  const auto plane_port = ControlPlane::shared().port();
  const int status = GENERATE(401, 403, 404, 429, 302, 200);
  std::atomic<bool> balanced = false;
  std::atomic<int> answers = 0;
  const Listener balancer{[&](Peer& client) {
    if (balanced) {
      client.splice(*Peer::dial(plane_port));
    } else if (client.accept_tls(ControlPlane::shared().server_identity())) {
      while (!client.read_request().empty() && client.write(http_response(status, "nonsense"))) {
        ++answers;
      }
    }
  }};
  Contest contest;
  const auto& replica = contest.join({.port = balancer.port()});
  REQUIRE(eventually([&] { return answers > 4; }));
  balanced = true;
  replica.await_leading();
}

TEST_CASE("a Lease that is dated outside the years 0 to 9999 is shown, and taken", "[admission]") {
  Contest contest;
  const std::string time = GENERATE("9999-12-31T23:59:59.000000-05:00", "0000-01-01T00:00:00.000000+05:00");
  contest.create_lease(R"({"holderIdentity":"odd","leaseDurationSeconds":1,"renewTime":")" + time + "\"}");
  CHECK_THAT(must_run({LEASEHOLD_COMMAND, "status", "--kubeconfig", contest.kubeconfig()}), contains("odd"));
  CHECK(contest.join_as_leader().log().empty());
}

TEST_CASE("a Lease that a Pod owns gains its holder's Pod and labels, and earns a warning", "[admission]") {
  const Namespace space;
  const bool owned = GENERATE(true, false);
  space.create_lease(
      "{}", std::string{R"(,"labels":{"team":"theirs"})"} +
                (owned ? R"(,"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"a","uid":"1"}])" : ""));
  auto config = ControlPlane::shared().admin_config();
  config.namespace_name = space.name();
  Connected connected{config};
  const auto lock_owned_by = [&](const std::string& kind) {
    return leasehold::LeaseLock{
        connected.client,
        "x",
        {.metadata = {.labels = {{"team", "ours"}, {"app", "x"}}, .owners = {{"v1", kind, "b", "2"}}}}};
  };
  static_cast<void>(lock_owned_by("Deployment"));
  CHECK(connected.log.empty());

  leasehold::Elector elector{lock_owned_by("Pod")};
  CHECK_THAT(connected.log, contains("owner is a Pod") && contains("Name the Deployment"));
  elector.async_run([](const auto&) {});
  run_until(connected.io, [&] { return elector.leading(); });
  const Json metadata = space.lease()["metadata"];
  CHECK(metadata["labels"] == Json{{"team", "theirs"}, {"app", "x"}});
  CHECK(leasehold::detail::has_item(member(metadata, "ownerReferences"), "name", "b") == owned);
}

TEST_CASE("a replica that may not change a Lease's owners leads all the same", "[admission]") {
  ControlPlane::shared().reconfigure({"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"});
  const Namespace space;
  space.grant_user("app");
  space.create_lease("{}", R"(,"ownerReferences":[{"apiVersion":"v1","kind":"Service","name":"a","uid":"1"}])");
  auto config = ControlPlane::shared().admin_config();
  config.namespace_name = space.name();
  config.token = "app-token";
  Connected connected{config};
  leasehold::Elector elector{
      leasehold::LeaseLock{connected.client, "x", {.metadata = {.owners = {{"v1", "Service", "b", "2"}}}}}};
  elector.async_run([](const auto&) {});
  run_until(connected.io, [&] { return elector.leading() && !connected.log.empty(); });
  CHECK(space.lease()["metadata"]["ownerReferences"].size() == 1);
  CHECK_THAT(connected.log, contains("forbids adding this replica's owner"));
}

TEST_CASE("a command that asks once waits for a slow credential plugin", "[admission]") {
  Contest contest;
  contest.join_as_leader();
  const auto plugin = contest.files().write_script(
      "plugin", R"(sleep 3; echo '{"apiVersion":"client.authentication.k8s.io/v1","status":{"token":"admin-token"}}')");
  const auto kubeconfig = contest.kubeconfig(
      {.user = "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: " + plugin + "}"});
  const auto finished =
      run({LEASEHOLD_COMMAND, GENERATE("status", "doctor"), "--request-timeout=2s", "--kubeconfig", kubeconfig});
  CHECK(finished.err.empty());
  CHECK(finished.code == 0);
}

}  // namespace
}  // namespace test
