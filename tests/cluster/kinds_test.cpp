// Each recipe and command, aimed at each other kind of Lease.

#include <leasehold/file/store.hpp>
#include <leasehold/kubernetes/store.hpp>
#include <leasehold/nomad/store.hpp>
#include <leasehold/store.hpp>

#include "catch.hpp"
#include "file_contest.hpp"
#include "lock_driver.hpp"
#include "nomad_cluster.hpp"
#include "shard_processes.hpp"

#include <csignal>

namespace test::kinds {
namespace {

/// One store, as commands and as the test itself reach it.
class Site {
 public:
  Site(const leasehold::StoreSource& source, Words flags, Words environment = {})
      : flags_{std::move(flags)}, environment_{std::move(environment)}, store_{source.open({io_.get_executor(), {}})} {}

  Process& start(const Words& words) { return processes_.emplace_back(command(words, true), environment_); }
  [[nodiscard]] Finished finish(const Words& words) const { return run(command(words, false), environment_); }
  [[nodiscard]] ShardProcesses group(const std::string& name, std::size_t count) const {
    return {count, Words{"--name", name, "--rebalance-after=0"} + timings() + flags_, environment_};
  }

  std::optional<core::Record> read(const std::string& name) {
    return std::get<core::Snapshot>(LockDriver{io_, store_->lock(name)}.read()).record;
  }

  void edit(const std::string& name, const std::function<void(core::Record&)>& change) {
    REQUIRE(eventually([&] {
      auto record = read(name).value_or(core::Record{});
      change(record);
      return std::holds_alternative<core::Snapshot>(LockDriver{io_, store_->lock(name)}.write(record));
    }));
  }

  /// The names that begin with `prefix`.
  Words names(const std::string& prefix) {
    Words found;
    bool listed = false;
    const auto directory = store_->directory({});
    const auto watch = directory->watch({30s}, [&](const core::DirectoryEvent& event) {
      const auto* sighting = std::get_if<core::Sighting>(&event);
      if (sighting != nullptr && !listed && sighting->snapshot.record && sighting->name.starts_with(prefix)) {
        found.push_back(sighting->name);
      }
      listed = listed || sighting == nullptr;
    });
    run_until(io_, [&] { return listed; });
    return found;
  }

 private:
  static Words timings() { return {"--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms"}; }

  [[nodiscard]] Words command(const Words& words, bool timed) const {
    return Words{LEASEHOLD_COMMAND, words.front()} + flags_ + (timed ? timings() : Words{}) +
           Words{words.begin() + 1, words.end()};
  }

  Words flags_;
  Words environment_;
  boost::asio::io_context io_;
  std::shared_ptr<leasehold::Store> store_;
  std::list<Process> processes_;
};

bool says(Process& process, const std::string& text) {
  return eventually([&] { return occurrences(process.out() + process.err(), text) > 0; });
}

/// Somebody has made the Lease "declared", with the word "payments" in it.
void check_declared_table(Site& site) {
  const auto declared = site.read("declared").value();
  auto group = site.group("declared", 4);
  auto& member = group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));

  const auto await_new_terms = [&](const std::function<void(core::Record&)>& damage) {
    const auto terms = group.terms().at(3).size();
    site.edit("declared", damage);
    REQUIRE(eventually([&] { return group.terms().at(3).size() > terms && group.is_spread_over(1); }));
  };
  await_new_terms([](core::Record& table) { table.notes["shards"] += "x"; });
  await_new_terms([](core::Record& table) { table.notes.erase("shards"); });
  CHECK(member.process.stop(SIGTERM) == 0);
  CHECK(group.violations() == 0);

  auto resized = site.group("declared", 8);
  resized.join();
  REQUIRE(eventually([&] { return resized.is_spread_over(1); }));
  CHECK(site.read("declared")->uid == declared.uid);
  CHECK_THAT(site.read("declared")->rest, contains("payments"));
}

void check_pairings(Site& site) {
  REQUIRE(site.finish({"run", "--name=job", "--once-per=v42", "--", "true"}).code == 0);
  REQUIRE(site.finish({"run", "--name=pool", "--slots=1", "--", "true"}).code == 0);
  Process& crashed = site.start({"elect", "--name=crashed-slot-0"});
  Process& beating = site.start({"members", "--selector=app=a", "--join", "--id=beat"});
  auto group = site.group("group", 4);
  auto& member = group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(1) && site.names("beat-").size() == 1; }));
  REQUIRE(eventually([&] { return site.read("crashed-slot-0").has_value(); }));
  crashed.stop(SIGKILL);
  site.edit("stranger", [](core::Record& lease) { lease.spec = {.holder = "client-go", .duration = 1s}; });
  site.edit("unused", [](core::Record&) {});
  const auto session = site.names("group-").at(0);
  const auto heartbeat = site.names("beat-").at(0);
  std::map<std::string, std::optional<core::Record>> at_rest;
  for (const auto* name : {"job", "pool-slot-0", "crashed-slot-0", "group", "stranger", "unused"}) {
    at_rest[name] = site.read(name).value();
  }

  const std::vector<std::pair<Words, std::string>> intruders{
      {{"elect", "--name=group"}, "belongs to a group of shards, as its table"},
      {{"elect", "--name", session, "--priority=9"}, "as one member's session"},
      {{"elect", "--name", heartbeat}, "belongs to a heartbeat"},
      {{"run", "--name=pool-slot-0", "--once-per=v1", "--", "true"}, "belongs to a semaphore"},
      {{"run", "--name=crashed", "--slots=1", "--", "true"}, "belongs to an election"},
      {{"shards", "--count=2", "--name=job"}, "belongs to a job"},
      {{"shards", "--count=2", "--name=pool-slot-0"}, "belongs to a semaphore"},
      {{"shards", "--count=2", "--name=stranger"}, "another program"},
      {{"shards", "--count=2", "--name", heartbeat}, "belongs to a heartbeat"}};
  for (const auto& [words, complaint] : intruders) {
    INFO(words.at(1));
    CHECK(says(site.start(words), complaint));
  }
  for (const auto& name : {session, heartbeat, std::string{"group"}}) {
    const auto refused = site.finish({"step-down", "--name", name, "--timeout=1s"});
    CHECK(refused.code == 1);
    CHECK_THAT(refused.err, contains("has no leader to ask"));
  }
  // What release 0.2.0 would have written.
  site.edit(session, [](core::Record& lease) {
    lease.step_down = lease.spec.acquire_time;
    lease.successor = {"heir", 9};
  });

  // The heartbeat is the last to die, so all else has been passed over by the time that it goes.
  site.start({"members", "--selector=tier!=test", "--collect-after=500ms"});
  const auto last_seen = site.read(heartbeat).value().spec.renew_time;
  REQUIRE(eventually([&] { return site.read(heartbeat).value().spec.renew_time >= *last_seen + 1s; }));
  beating.stop(SIGKILL);
  const auto dead = site.read(heartbeat).value().uid;
  REQUIRE(eventually([&] { return site.read(heartbeat).value_or(core::Record{}).uid != dead; }));
  for (const auto& [name, record] : at_rest) {
    INFO(name);
    CHECK(site.read(name) == record);
  }
  CHECK(site.names("group-") == Words{session});
  CHECK(group.terms().at(0).size() == 1);
  CHECK(member.process.stop(SIGTERM) == 0);
}

TEST_CASE("no recipe disturbs a Lease that is not its own, in a directory", "[kinds][rule-40]") {
  const FileContest contest;
  Site site{leasehold::file_store(contest.files() / "store"), contest.store_flags()};
  site.edit("declared", [](core::Record& lease) { lease.notes["team"] = "payments"; });
  check_declared_table(site);
  check_pairings(site);
}

TEST_CASE("no recipe disturbs a Lease that is not its own, on Kubernetes", "[kinds][rule-40]") {
  const Contest contest;
  const auto kubeconfig = contest.kubeconfig();
  Site site{leasehold::kubernetes_store(leasehold::load_config({kubeconfig})), {"--kubeconfig", kubeconfig}};
  ControlPlane::shared().must("POST", contest.leases(),
                              R"({"metadata":{"name":"declared","labels":{"team":"payments"}}})");
  check_declared_table(site);
  check_pairings(site);
}

TEST_CASE("no recipe disturbs a Lease that is not its own, on Nomad", "[kinds][rule-40]") {
  const auto& nomad = NomadCluster::shared();
  Site site{leasehold::nomad_store(nomad.config()),
            {"--backend=nomad"},
            nomad.environment(nomad.port(), nomad.management_token())};
  nomad.call("PUT", "/v1/var/leasehold/declared", R"({"Items":{"team":"payments"}})");
  check_declared_table(site);
  check_pairings(site);
}

}  // namespace
}  // namespace test::kinds
