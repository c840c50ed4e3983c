// What each incident prints. With SHOW_INCIDENTS set, the lines are shown.

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"
#include "support/strings.hpp"

#include <csignal>
#include <iostream>
#include <regex>

namespace test {
namespace {

/// Waits for the first term to end, checks that its event and its log line give one account, and returns the detail.
std::string detail_of_loss(Contender& replica, const std::string& cause) {
  replica.await_log("stopped leading: ");
  Json stopped;
  REQUIRE(eventually([&] {
    const auto events = events_in(replica.process().out());
    const auto found =
        std::ranges::find(events, "stopped_leading", [](const Json& each) { return text_of(each, "event"); });
    return !(stopped = found == events.end() ? Json{} : *found).is_null();
  }));
  const auto detail = text_of(stopped, "detail");
  CAPTURE(detail);
  CHECK(stopped["cause"] == cause);
  CHECK_THAT(replica.log(), contains(text_of(stopped, "reason") + " (" + cause + "): " + detail));
  if (!leasehold::detail::environment("SHOW_INCIDENTS").empty()) {
    std::cout << replica.log();
  }
  return detail;
}

/// The seconds that follow `words`, or 0. A busy machine can add to them, so they are checked only from below.
double seconds_after(const std::string& words, const std::string& text) {
  std::smatch found;
  return std::regex_search(text, found, std::regex{words + R"( ([\d.]+)s)"}) ? std::stod(found[1]) : 0;
}

Finished on_cluster(const Contest& contest, const Words& words, const Setup& setup = {}) {
  return run(Words{LEASEHOLD_COMMAND} + words + Words{"--kubeconfig", contest.kubeconfig(setup)});
}

TEST_CASE("a pause is not blamed on the network", "[incidents]") {
  Contest contest;
  auto& first = contest.lead();
  auto& second = contest.follow();
  first.freeze(SIGSTOP);
  second.await_leading();
  first.process().signal(SIGCONT);
  CHECK_THAT(detail_of_loss(first, "stalled"),
             contains("did not run the elector for at least") && !contains("throttled"));
}

TEST_CASE("an outage is warned of, told as such, and its Event arrives when it is over", "[incidents]") {
  Contest contest;
  Relay relay;
  auto& first = contest.lead(relay.port(), {"--events", "--log-format=text"});
  const bool silent = GENERATE(false, true);
  relay.set(silent ? Relay::Mode::partitioned : Relay::Mode::refusing);
  const auto detail = detail_of_loss(first, "unreachable");
  CAPTURE(detail);
  CHECK((silent ? seconds_after("no renewal has been answered for", detail) >= 2
                : occurrences(detail, "cannot connect to") == 1));
  CHECK(first.log().find("have used half of their margin") < first.log().find("stopped leading"));
  std::this_thread::sleep_for(2500ms);  // Longer than one attempt lasts.
  relay.set(Relay::Mode::passing);
  CHECK(eventually([&] {
    const Json events = ControlPlane::shared().must("GET", "/api/v1/namespaces/" + contest.name() + "/events")["items"];
    return std::ranges::count_if(events, [&](const Json& each) {
             return each["type"] == "Warning" && text_of(each, "message").ends_with(detail);
           }) == 1;
  }));
}

TEST_CASE("a margin that is half used is warned of once, and so is its return", "[incidents]") {
  Contest contest;
  Relay relay;
  auto& first = contest.lead(relay.port(), {"--lease-duration=9s", "--renew-deadline=8s", "--log-format=json"});
  relay.set(Relay::Mode::partitioned);
  first.await_log("have used half of their margin");
  relay.set(Relay::Mode::passing);
  first.await_log("have their margin back");
  CHECK(occurrences(first.log(), "margin") == 2);
  for (const Json& line : events_in(first.log())) {
    CHECK(
        (line["level"] == "warning" && line["lease"] == contest.name() + "/x" && text_of(line, "time").ends_with('Z')));
  }
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("slow replies are told from none", "[incidents]") {
  Contest contest;
  Relay relay;
  auto& first = contest.lead(relay.port());
  relay.delay_replies(1700ms);
  const auto detail = detail_of_loss(first, "slow");
  CHECK_THAT(detail, contains("The timings allow 1.5s"));
  CHECK(seconds_after("the last renewals took", detail) >= 1);
  relay.delay_replies(100ms);
  const auto examined =
      on_cluster(contest, {"doctor", "--renew-deadline=150ms", "--retry-period=10ms"}, {.port = relay.port()});
  CHECK(examined.code == 1);
  CHECK_THAT(examined.out, contains("failed   round trips") && contains("too little margin"));
}

TEST_CASE("a Role that is revoked is told in the server's words", "[incidents]") {
  Contest contest;
  contest.grant(R"(["get","create","update","list","watch"])");
  auto& first = contest.join_as_leader({.user = "token: app-token"});
  ControlPlane::shared().must("DELETE", "/apis/rbac.authorization.k8s.io/v1/namespaces/" + contest.name() + "/roles");
  CHECK_THAT(detail_of_loss(first, "refused"),
             contains("permission is missing to update") && contains("The server says"));
}

TEST_CASE("whoever overwrites or deletes the Lease is told of, by the holder, by watch and by status", "[incidents]") {
  Contest contest;
  auto& first = contest.lead();
  const Process watch{{LEASEHOLD_COMMAND, "watch", "-ojson", "--kubeconfig", contest.kubeconfig()}};
  REQUIRE(eventually([&] { return occurrences(watch.out(), "watching") == 1; }));
  std::string ending = "overwritten";
  std::string watched = R"("reason":"overwritten","by":"kubectl-patch")";
  SECTION("a patch") {
    const std::string holder = GENERATE("intruder", "");
    ControlPlane::shared().must("PATCH", contest.leases() + "/x?fieldManager=kubectl-patch",
                                Json{{"spec", {{"holderIdentity", holder}}}}.dump());
    CHECK_THAT(
        detail_of_loss(first, ending),
        contains(holder.empty() ? R"("kubectl-patch" emptied)" : R"("kubectl-patch" set the holder to "intruder")"));
  }
  SECTION("a deletion") {
    ending = "deleted";
    watched = R"("reason":"deleted")";
    contest.delete_lease();
    detail_of_loss(first, ending);
  }
  CHECK(eventually([&] { return occurrences(watch.out(), watched) == 1; }));
  REQUIRE(eventually([&] { return first.terms().size() == 2; }));
  const Json history =
      events_in(on_cluster(contest, {"status", "--name=x", "-ojson"}).out).at(0)["leases"][0]["history"];
  CHECK((history.size() == 1 && history[0]["leader"] == first.identity() && history[0]["ending"] == ending));
}

TEST_CASE("a step-down and a priority are told apart, and status shows the last changes", "[incidents]") {
  Contest contest;
  const Words info{"--log-level=info", "--value=10.0.0.1:80"};
  auto& first = contest.lead(0, info);
  auto& second = contest.follow(0, info);
  CHECK(on_cluster(contest, {"step-down", "--name=x", "--to", second.identity()}).code == 0);
  CHECK_THAT(detail_of_loss(first, "step_down"), contains("for \"replica-1\""));
  first.process().stop(SIGTERM);
  auto& third = contest.lead(0, {"--priority=5"});
  CHECK_THAT(detail_of_loss(second, "priority"), contains("\"replica-2\", whose priority of 5 is above its own of 0"));
  third.freeze(SIGKILL);
  second.await_leading();
  second.process().stop(SIGTERM);
  contest.lead(0, info);

  const auto table = on_cluster(contest, {"status", "--name=x"}).out;
  CHECK_THAT(table, contains("10.0.0.1:80") && contains("GAP AFTER"));
  const Json history =
      events_in(on_cluster(contest, {"status", "--name=x", "-ojson"}).out).at(0)["leases"][0]["history"];
  std::string endings;
  for (const Json& term : history) {
    endings += text_of(term, "leader") + " " + text_of(term, "ending") + ", ";
  }
  CHECK(endings == "replica-1 released, replica-2 expired, replica-1 priority, replica-0 step_down, ");
  CHECK(history[1]["gap_ns"] >= std::chrono::nanoseconds{Contest::lease_duration}.count());
}

TEST_CASE("an outage of many Leases is told once, with a count", "[incidents]") {
  Contest contest;
  Relay relay;
  Words names;
  for (int index = 1; index < 50; ++index) {
    names.push_back("--name=x" + std::to_string(index));
  }
  auto& replica = contest.join({.port = relay.port(), .flags = names});
  REQUIRE(eventually([&] { return replica.terms().size() == 50; }));
  relay.set(Relay::Mode::refusing);
  replica.await_log(" Leases: stopped leading");
  CHECK(occurrences(replica.log(), "\n") < 50);  // Unless they were counted, each Lease would have three.
}

TEST_CASE("the doctor knows what each recipe needs", "[incidents]") {
  const Contest contest;
  contest.grant(R"(["get","create","update","list","watch"])");
  const Setup as_app{.user = "token: app-token"};
  REQUIRE(eventually([&] { return on_cluster(contest, {"doctor"}, as_app).code == 0; }));
  CHECK_THAT(on_cluster(contest, {"doctor"}, as_app).out,
             contains("may not delete Leases") && contains("ok       round trips"));
  CHECK(on_cluster(contest, {"doctor", "--for=membership"}, as_app).code == 0);
  const auto refused = on_cluster(contest, {"doctor", "--for=heartbeat"}, as_app);
  CHECK(refused.code == 1);
  CHECK_THAT(refused.out, contains("verbs: [get, create, update, delete]"));
}

}  // namespace
}  // namespace test
