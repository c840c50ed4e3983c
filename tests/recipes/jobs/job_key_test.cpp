#include <leasehold/elector.hpp>
#include <leasehold/job_key.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"
#include "recipes/jobs/once_machine.hpp"

namespace test::jobs {
namespace {

using leasehold::JobKey;
using leasehold::core::detail::OnceMachine;
using leasehold::testing::Sandbox;

/// A replica that does the job "v1", which succeeds after a second.
class Runner {
 public:
  explicit Runner(Sandbox& sandbox, std::chrono::nanoseconds ride_out = {})
      : store_{sandbox.open("me")},
        key{store_->lock("job"), "v1", {}, ride_out},
        elector{store_->lock("job"),
                {[this, &sandbox](const leasehold::Term&) {
                  ++runs;
                  work_ = sandbox.after(1s, [this] { key.succeed(JobKey::Release::is_held_back); });
                }},
                me()} {
    const auto on_record = [this](const std::optional<leasehold::core::Record>& lease) {
      key.see(lease);
      key.recorded() ? elector.stop() : void();
    };
    elector.set_hooks({on_record, [this](leasehold::core::Record& lease) { key.amend(lease); }});
    elector.async_run([this](const auto&) { finished = true; });
    sandbox.advance();
  }

 private:
  std::shared_ptr<leasehold::Store> store_;
  leasehold::Operation work_;

 public:
  int runs = 0;
  bool finished = false;
  JobKey key;
  leasehold::Elector elector;
};

TEST_CASE("the Lease keeps the latest 32 keys, whatever bytes they hold", "[rule-33]") {
  leasehold::core::Record record{.notes = {{"done", "spoilt%,%4"}}};
  std::vector<std::string> keys{"spoilt%", "%4"};
  for (int count = 0; count < 40; ++count) {
    keys.insert(keys.begin(), std::to_string(count) + ",%41 \n\xff");
    keys.resize(std::min<std::size_t>(keys.size(), 32));
    OnceMachine once{keys.front()};
    once.job_ended(OnceMachine::JobEnd::by_itself, 0);
    once.amend(record);
    once.amend(record);
    REQUIRE(leasehold::done_keys(record) == keys);
  }
  CHECK(record.notes["done"].starts_with("39%2C%2541%20%0A%FF,38"));
  CHECK(leasehold::core::detail::encode_key("a/b:c~\\\"") == "a/b:c~\\\"");
}

TEST_CASE("with a ride-out, a success early in a long outage is still recorded", "[rule-33]") {
  Sandbox sandbox;
  const Runner runner{sandbox, 10min};
  {
    const auto outage = sandbox.outage();
    sandbox.advance(9min);
  }
  sandbox.advance(2s);
  CHECK(runner.key.recorded());
}

TEST_CASE("a release on behalf of a silent holder does not spare its successor the wait for the key", "[rule-33]") {
  using leasehold::core::Ending;
  const Ending ending = GENERATE(Ending::expired, Ending::released);
  const leasehold::core::WallTime start{1s};
  OnceMachine once{"v1"};
  leasehold::core::Record release{.version = 1};
  leasehold::core::detail::add_to_history(release, leasehold::core::PastTerm{"a", start, start, ending});
  once.see(release);
  once.see({.version = 2, .spec = {.holder = "me", .acquire_time = start + 1min}});
  CHECK(once.start_delay(2s) == (ending == Ending::expired ? 2s : 0s));
}

TEST_CASE("a replica that finds the key done stops before it can claim the Lease", "[rule-33]") {
  Sandbox sandbox;
  Runner first{sandbox};
  sandbox.advance(1s);
  REQUIRE((first.runs == 1 && first.finished));
  const auto released = sandbox.store().get("job");
  CHECK(leasehold::done_keys(*released) == std::vector<std::string>{"v1"});

  const Runner second{sandbox};
  CHECK((second.runs == 0 && second.finished));
  CHECK(sandbox.store().get("job") == released);
}

TEST_CASE("a success is recorded after an outage that outlasts the term", "[rule-33]") {
  Sandbox sandbox;
  const Runner runner{sandbox};
  {
    const auto outage = sandbox.partition("me");
    sandbox.advance(30s);
    CHECK_FALSE(runner.key.recorded());
    CHECK_THAT(runner.key.trouble(), contains("does not answer"));
  }
  sandbox.advance(1s);
  CHECK(runner.key.recorded());
  CHECK(runner.runs == 1);
}

TEST_CASE("a key that cannot be stored is refused") {
  Sandbox sandbox;
  const std::string key = GENERATE(std::string{}, std::string(257, 'x'));
  CHECK_THAT(error_from([&] { JobKey(sandbox.lock("job"), key, {}); }), contains("1 to 256 bytes"));
}

}  // namespace
}  // namespace test::jobs
