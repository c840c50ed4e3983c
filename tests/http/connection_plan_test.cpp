#include "http/connection_plan.hpp"

#include "action_log.hpp"
#include "catch.hpp"

namespace test::planning {
namespace {

namespace http = leasehold::detail::http;
using Plan = http::ConnectionPlan;
using leasehold::core::Instant;

/// A plan on a clock that the test owns. Requests time out after 10 s.
class Planner : public ActionLog<Plan::Output> {
 public:
  Planner() { plan.keep(true); }

  Planner& at(Time time) {
    while (alarm_ <= Instant{time}) {
      now_ = alarm_.time_since_epoch();
      run([](auto&) {});
    }
    now_ = time;
    return *this;
  }

  Planner& run(const std::function<void(Plan::Step&)>& input) {
    Plan::Step step{{Instant{now_}}};
    input(step);
    plan.proceed(step);
    alarm_ = step.alarm();
    append(now_, step.take_actions());
    return *this;
  }

  Plan::Id wants(http::Request request = {}) {
    request.timeout = 10s;
    Plan::Id id = 0;
    run([&](auto& step) { id = plan.want(step, request); });
    return id;
  }

  Planner& accepts() {
    return run([&](auto&) { plan.accepted(last<Plan::Dial>().connection); });
  }
  Planner& connects() {
    return run([&](auto& step) { plan.dialled(step.now(), last<Plan::Dial>().connection); });
  }
  Planner& refuses() {
    return run([&](auto& step) { plan.dial_failed(step, last<Plan::Dial>().connection); });
  }
  Planner& answers() {
    return run([&](auto& step) { plan.answered(step.now(), last<Plan::Grant>().connection); });
  }

  Plan plan;

 private:
  Time now_{};
  Instant alarm_ = leasehold::core::never;
};

TEST_CASE("requests share a dial, which outlives them and serves the most urgent", "[rule-41]") {
  Planner pool;
  const auto gone = pool.wants();
  pool.wants();
  const auto urgent = pool.wants({.priority = http::Priority::urgent});
  pool.accepts().run([&](auto&) { pool.plan.forget(gone); }).at(4s);
  CHECK(pool.count<Plan::Dial>() == 1);
  CHECK(pool.connects().last<Plan::Grant>().request == urgent);
}

TEST_CASE("dials that a server has accepted are repeated ever more slowly, and others are not", "[rule-41]") {
  Planner pool;
  pool.wants();
  SECTION("accepted") {
    for (Time time = 0s; time < 130s; time += 500ms) {
      pool.at(time).accepts();
    }
    CHECK(pool.times<Plan::Dial>() == Times{0s, 5s, 15s, 35s, 55s, 82500ms, 123750ms});
  }
  SECTION("unanswered") { CHECK(pool.at(7s).times<Plan::Dial>() == Times{0s, 2s, 4s, 6s}); }
}

TEST_CASE("a refused dial fails all who wait, and only a last chance dials again at once", "[rule-41]") {
  Planner pool;
  pool.wants();
  pool.wants();
  CHECK(pool.refuses().count<Plan::Refuse>() == 2);
  const bool last_chance = GENERATE(false, true);
  pool.wants({.fresh_connection = true, .last_chance = last_chance});
  CHECK(pool.at(1s).times<Plan::Dial>() == Times{0s, last_chance ? 0ms : 500ms});
}

TEST_CASE("a renewal takes the place of its resend, and the connection that comes free", "[rule-41]") {
  Planner pool;
  pool.wants({.sender = 1});
  const auto first = pool.connects().last<Plan::Grant>().connection;
  const auto resend = pool.at(2s).wants({.fresh_connection = true, .sender = 1});
  const auto renewal = pool.accepts().at(4s).wants({.sender = 1});
  CHECK(pool.last<Plan::Refuse>().request == resend);
  CHECK(pool.answers().last<Plan::Grant>().request == renewal);
  CHECK(pool.last<Plan::Grant>().connection == first);
  CHECK(pool.count<Plan::Dial>() == 2);
}

TEST_CASE("a connection whose request was given up serves the retry, once its reply has come", "[rule-41]") {
  Planner pool;
  pool.wants();
  pool.connects().at(10s).run([&](auto&) { pool.plan.abandoned(pool.last<Plan::Grant>().connection); });
  pool.at(12s).answers().at(16s).wants({.fresh_connection = true});
  CHECK(pool.count<Plan::Grant>() == 2);
  CHECK(pool.count<Plan::Dial>() == 1);
}

TEST_CASE("errors cost three connections, and then one for each time-out", "[rule-41]") {
  Planner pool;
  for (Time time = 0s; time < 25s; time += 1s) {
    const auto dials = pool.at(time).count<Plan::Dial>();
    pool.wants({.fresh_connection = true});
    if (pool.count<Plan::Dial>() > dials) {
      pool.connects();
    }
    pool.run([&](auto& step) { pool.plan.erred(step.now(), pool.last<Plan::Grant>().connection, true); });
  }
  CHECK(pool.times<Plan::Dial>() == Times{0s, 1s, 2s, 3s, 11s, 21s});
}

TEST_CASE("a watch leaves the last connection warm, and a surplus is closed in the end", "[rule-41]") {
  Planner pool;
  pool.wants();
  const auto warm = pool.connects().answers().last<Plan::Grant>().connection;
  pool.wants({.long_poll = true});
  CHECK(pool.connects().last<Plan::Grant>().connection != warm);
  CHECK(pool.at(5s).answers().at(1min).count<Plan::Close>() == 1);
  CHECK(pool.last<Plan::Close>().connection == warm);
}

}  // namespace
}  // namespace test::planning
