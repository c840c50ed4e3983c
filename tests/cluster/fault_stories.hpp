#pragma once

// Faults that every store must ride out. Each is the body of a test.

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"

#include <csignal>

namespace test {

inline void check_partition(Arena& contest) {
  Relay relay{contest.server_port()};
  auto& first = contest.lead(relay.port());
  auto& second = contest.follow();
  relay.set(Relay::Mode::partitioned);
  SECTION("with the Lease left alone") {}
  SECTION("with the Lease deleted under it") { contest.delete_lease(); }
  second.await_leading();
  CHECK(first.terms().at(0).reason == "deadline_passed");

  relay.set(Relay::Mode::passing);
  REQUIRE(eventually([&] { return first.leader() == second.identity(); }));
  second.process().stop(SIGTERM);
  first.await_leading();
  CHECK(contest.checked_terms() == 3);
}

inline void check_silent_connections(Arena& contest) {
  Relay relay{contest.server_port()};
  auto& first = contest.lead(relay.port());
  auto& second = contest.follow(relay.port());
  relay.silence_open_connections();
  contest.await_renewals();
  CHECK(contest.checked_terms() == 1);

  relay.silence_open_connections();
  CHECK(first.process().stop(SIGTERM) == 0);
  second.await_leading();
  CHECK_THAT(first.log(), !contains("without a release"));
  CHECK(contest.checked_terms() == 2);
}

inline void check_slow_replies(Arena& contest) {
  const Words timings{"--lease-duration=9s", "--renew-deadline=6s"};
  Relay relay{contest.server_port()};
  contest.lead(relay.port(), timings);
  contest.follow(relay.port(), timings);
  contest.await_renewals(2);
  const int before = relay.accepted();
  relay.delay_replies(2s);
  contest.await_renewals(6);
  CHECK(relay.accepted() - before <= 4);
  CHECK(contest.checked_terms() == 1);
  relay.delay_replies(0s);
}

inline void check_pause(Arena& contest) {
  Relay relay{contest.server_port()};
  auto& first = contest.lead(relay.port());
  auto& second = contest.follow();
  first.freeze(SIGSTOP);
  relay.set(Relay::Mode::partitioned);
  second.await_leading();
  first.process().signal(SIGCONT);
  first.await_log("stopped leading: deadline_passed");
  CHECK(first.process().stop(SIGTERM) == 0);
  CHECK(text_of(contest.spec(), "holderIdentity") == second.identity());
  CHECK(contest.checked_terms() == 2);
}

inline void check_clock_steps(Arena& contest) {
  const Scratch other_clock;
  contest.lead(0, {}, preloading(contest.files()));
  contest.follow(0, {}, preloading(other_clock));
  const auto renew_time = [&] { return text_of(contest.spec(), "renewTime"); };
  const auto hour_of = [](const std::string& time) { return time.substr(0, 13); };
  const auto before = renew_time();

  contest.files().write("wall-offset", "3600");
  other_clock.write("wall-offset", "-3600");
  contest.await_renewals(4);
  const auto ahead = renew_time();
  CHECK(hour_of(ahead) != hour_of(before));

  contest.files().write("wall-offset", "0");
  other_clock.write("wall-offset", "3600");
  contest.await_renewals();
  CHECK(renew_time().substr(0, 19) > ahead.substr(0, 19));
  CHECK(contest.checked_terms() == 1);
}

}  // namespace test
