// A Lease lasts for hours here, so only a witness can end a dead replica's term.

#include "catch.hpp"
#include "file_contest.hpp"
#include "nomad_cluster.hpp"
#include "sockets.hpp"

#include <csignal>
#include <fstream>

namespace test {
namespace {

namespace fs = std::filesystem;

Words witnessed(const Arena& contest) {
  return {"--lease-duration=3h", "--renew-deadline=2h", "--retry-period=200ms", "--witness-dir",
          contest.files() / "witness"};
}

std::vector<fs::path> instance_files(const Arena& contest) {
  return {fs::directory_iterator{contest.files() / "witness"}, fs::directory_iterator{}};
}

class Witness : public Process {
 public:
  Witness(const Arena& contest, const Words& store_flags, const Words& environment = {})
      : Process{
            Words{LEASEHOLD_COMMAND, "witness", "-ojson", "--witness-dir", contest.files() / "witness"} + store_flags,
            environment} {}
  explicit Witness(const FileContest& contest) : Witness{contest, contest.store_flags()} {}

  [[nodiscard]] std::size_t count(const std::string& event) const { return occurrences(out(), "\"" + event + "\""); }

  void await(const std::string& event, std::size_t times) const {
    if (!eventually([&] { return count(event) >= times; })) {
      throw std::runtime_error{"the witness does not say " + event + ", but:\n" + out() + err()};
    }
  }

  /// Shows that it has dealt with all that came before, by having it release another Lease.
  void catch_up(FileContest& contest) const {
    const auto released = occurrences(out(), R"("released","lease":"other")");
    Process other{Words{LEASEHOLD_COMMAND, "elect", "--name=other"} + contest.store_flags() + witnessed(contest)};
    REQUIRE(eventually([&] { return occurrences(other.out(), "started leading") == 1; }));
    other.stop(SIGKILL);
    REQUIRE(eventually([&] { return occurrences(out(), R"("released","lease":"other")") > released; }));
  }
};

void check_take_over(Arena& contest, const Words& store_flags, const Words& environment = {}) {
  const Witness witness{contest, store_flags, environment};
  const Process watch{Words{LEASEHOLD_COMMAND, "watch", "-ojson"} + store_flags, environment};
  auto& first = contest.lead(0, witnessed(contest));
  const auto port = std::to_string(free_port());
  // In its first lease duration a follower looks for dead holders too, once in each period, and might be the quicker.
  auto& second = contest.follow(0, witnessed(contest) + Words{"--retry-period=10m", "--listen=127.0.0.1:" + port});
  witness.await("watching", 2);
  REQUIRE(eventually([&] { return occurrences(watch.out(), first.identity()) > 0; }));

  first.freeze(SIGKILL);
  second.await_leading();
  witness.await("released", 1);
  second.await_log("\"replica-0\" has died, and a witness has released its Lease");
  const auto metrics = must_run({"curl", "-s", "http://127.0.0.1:" + port + "/metrics"});
  const auto releases = metrics.substr(metrics.find("leasehold_witness_releases_total{name="));
  CHECK(releases.substr(releases.find('}'), 4) == "} 1\n");
  CHECK(eventually([&] { return occurrences(watch.out(), R"("reason":"released","by":"witness")") == 1; }));
  CHECK(second.process().stop(SIGTERM) == 0);
  CHECK(eventually([&] { return instance_files(contest).empty(); }));
  CHECK(contest.checked_terms() == 2);
  CHECK(witness.count("released") == 1);
  CHECK(witness.err().empty());
}

TEST_CASE("a witness releases a killed leader's Lease on files", "[witness]") {
  FileContest contest;
  check_take_over(contest, contest.store_flags());
}

TEST_CASE("a witness's log names the Lease and the replica that a line is about", "[witness]") {
  FileContest contest;
  const Witness witness{contest, contest.store_flags() + Words{"--log-level=info"}};
  Process leader{Words{LEASEHOLD_COMMAND, "elect", "--name=a", "--id=b"} + contest.store_flags() + witnessed(contest)};
  REQUIRE(eventually([&] { return occurrences(leader.out(), "started leading") == 1; }));
  leader.stop(SIGKILL);
  REQUIRE(eventually([&] { return occurrences(witness.err(), "has died") == 1; }));
  CHECK_THAT(witness.err(), contains("/a identity=b\n"));
}

TEST_CASE("a witness releases a killed leader's Lease on Kubernetes", "[witness]") {
  Contest contest;
  check_take_over(contest, {"--kubeconfig", contest.kubeconfig()});
}

TEST_CASE("a witness releases a killed leader's Lease on Nomad", "[witness]") {
  NomadContest contest;
  check_take_over(contest, {"--backend=nomad"}, contest.environment());
}

TEST_CASE("a witness needs only to get and update", "[witness]") {
  Contest contest;
  contest.grant(R"(["get","update"])", true);
  const Witness witness{contest, {"--kubeconfig", contest.kubeconfig({.user = "token: app-token"})}};
  contest.lead(0, witnessed(contest)).freeze(SIGKILL);
  witness.await("released", 1);
  CHECK(contest.spec()["leaseDurationSeconds"] == 1);
  CHECK((contest.holder().empty() && witness.err().empty()));
}

TEST_CASE("a witness may start late, or run twice, and a restart needs none", "[witness]") {
  FileContest contest;
  contest.lead(0, witnessed(contest)).freeze(SIGKILL);
  SECTION("two late witnesses") {
    const auto& next = contest.follow(0, {"--lease-duration=3h"});
    const Witness one{contest};
    const Witness other{contest};
    next.await_leading();
    CHECK(eventually([&] { return instance_files(contest).empty(); }));
    CHECK(eventually([&] { return one.count("released") + other.count("released") == 1; }));
  }
  SECTION("a restart") {
    contest.lead(0, witnessed(contest));
    CHECK(eventually([&] { return instance_files(contest).size() == 1; }));
  }
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("a restarted replica leads on its own release, without waiting to hear of it", "[witness]") {
  Contest contest;
  contest.grant(R"(["get","create","update"])", false);
  const Words command{LEASEHOLD_COMMAND,     "elect",
                      "--name=restarted",    "--retry-period=1h",
                      "--renew-deadline=2h", "--lease-duration=3h",
                      "--witness-dir",       contest.files() / "witness",
                      "--kubeconfig",        contest.kubeconfig({.user = "token: app-token"})};
  Process first{command + Words{"--id=first"}};
  REQUIRE(eventually([&] { return occurrences(first.out(), "started leading") == 1; }));
  first.stop(SIGKILL);
  const Process second{command + Words{"--id=second"}};
  CHECK(eventually([&] { return occurrences(second.out(), "started leading") == 1; }));
  CHECK(eventually([&] { return occurrences(second.err(), "\"first\" has died, and a witness has released") == 1; }));
}

TEST_CASE("a witness goes on when its directory is made anew", "[witness]") {
  FileContest contest;
  const Witness witness{contest};
  witness.catch_up(contest);
  REQUIRE(eventually([&] { return instance_files(contest).empty(); }));
  fs::remove(contest.files() / "witness");
  witness.catch_up(contest);
}

TEST_CASE("a write of the dead replica that lands after the witness has looked is released too", "[witness]") {
  Contest contest;
  const Witness witness{contest, {"--kubeconfig", contest.kubeconfig()}};
  auto& first = contest.lead(0, witnessed(contest));
  witness.await("watching", 1);
  // The replica is given no chance to see its claim undone, which is then made again once it is dead.
  first.freeze(SIGSTOP);
  REQUIRE(eventually(
      [&] { return occurrences(read_file("/proc/" + std::to_string(first.process().id()) + "/stat"), ") T ") == 1; }));
  const Json claim = contest.lease();
  contest.patch_lease(R"({"metadata":{"annotations":null},"spec":{"holderIdentity":""}})");
  first.process().stop(SIGKILL);
  const auto reads = [] {
    const auto metrics = run({"curl", "-sk", "-H", std::string{"Authorization: Bearer "} + ControlPlane::admin_token,
                              "https://127.0.0.1:" + std::to_string(ControlPlane::shared().port()) + "/metrics"})
                             .out;
    const auto at = metrics.find(
        R"(apiserver_request_total{code="200",component="apiserver",dry_run="",group="coordination.k8s.io",resource="leases",scope="resource",subresource="",verb="GET")");
    return std::stoi(metrics.substr(metrics.find("} ", at) + 2));
  };
  const int before = reads();
  REQUIRE(eventually([&] { return reads() > before + 2; }));
  contest.patch_lease(
      Json{{"metadata", {{"annotations", claim["metadata"]["annotations"]}}}, {"spec", claim["spec"]}}.dump());
  witness.await("released", 1);
}

TEST_CASE("nothing but the death of the holder itself is proof", "[witness]") {
  FileContest contest;
  std::optional<Witness> witness{contest};
  auto& holder = contest.join(witnessed(contest), {}, "same");
  holder.await_leading();
  witness->await("watching", 1);
  const auto file = instance_files(contest).at(0);
  const auto text = read_file(file);

  SECTION("it is frozen") { holder.process().signal(SIGSTOP); }
  SECTION("its twin dies") {
    auto& twin = contest.join(witnessed(contest), {}, "same");
    twin.await_any_leader();
    twin.process().stop(SIGKILL);
  }
  SECTION("its file is deleted") { fs::remove(file); }
  SECTION("its file is replaced by a copy") { contest.files().write("witness/" + file.filename().string(), text); }
  SECTION("its file is copied") { fs::copy(file, contest.files() / "witness/x_1.instance"); }
  SECTION("its file is truncated") { fs::resize_file(file, 0); }
  SECTION("its file is garbage") { std::ofstream{file} << std::string(100'000, '['); }
  SECTION("its file is touched") { std::ofstream{file, std::ios::app} << "\n"; }
  SECTION("its file is a pipe") {
    fs::remove(file);
    must_run({"mkfifo", file});
  }

  witness->catch_up(contest);
  witness.emplace(contest);
  witness->catch_up(contest);
  contest.follow(0, witnessed(contest));
  witness->catch_up(contest);
  CHECK(text_of(contest.spec(), "holderIdentity") == "same");
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("the lock lasts for as long as any of the holder's work can", "[witness]") {
  FileContest contest;
  const Witness witness{contest};
  std::optional<Process> host;
  std::string survivor;
  SECTION("in a program") {
    // It destroys its elector, or closes all its descriptors, or leaves a child that has done that.
    const std::string act = GENERATE("destroy", "close", "fork");
    host.emplace(Words{LEASEHOLD_WITNESS_HOST, act, contest.files() / "store", contest.files() / "witness"});
    REQUIRE(eventually([&] { return !(survivor = host->out()).empty(); }));
  }
  SECTION("under run, in what the command leaves behind") {
    const auto note = contest.files() / "ids";
    auto& runner = contest.lead(
        0, witnessed(contest) +
               Words{"--", "sh", "-c", "trap '' TERM; sleep 300 & echo $! $PPID >$0.new; mv $0.new $0; wait", note});
    REQUIRE(eventually([&] { return !(survivor = read_file(note)).empty(); }));
    runner.process().stop(SIGKILL);
    witness.catch_up(contest);
    ::kill(std::stoi(survivor.substr(survivor.find(' '))), SIGKILL);  // The guard process.
  }
  witness.catch_up(contest);
  CHECK_FALSE(text_of(contest.spec(), "holderIdentity").empty());
  ::kill(std::stoi(survivor), SIGKILL);
  CHECK(eventually([&] { return text_of(contest.spec(), "holderIdentity").empty(); }));
}

TEST_CASE("a witness and a restarted replica each say once why a file proves nothing", "[witness]") {
  FileContest contest;
  contest.lead(0, witnessed(contest)).process().stop(SIGKILL);
  const auto file = instance_files(contest).at(0);
  Json fields = leasehold::detail::parse_json(read_file(file));
  std::string cause;
  SECTION("another boot id") {
    fields["bootId"] = "another";
    cause = "it has another boot id";
  }
  SECTION("a copy") {
    fields["inode"] = 1;
    cause = "it is a copy";
  }
  SECTION("damage") {
    fields.erase("device");
    cause = "it is damaged";
  }
  const auto warning =
      file.string() + "\" cannot prove its elector's death, so that elector's Lease is left to expire: ";

  std::ofstream{file} << fields.dump();
  {
    const Witness witness{contest};
    witness.catch_up(contest);
    CHECK(occurrences(witness.err(), warning + cause) == 1);
    CHECK(fs::exists(file) == (fields["bootId"] != "another"));
  }
  std::ofstream{file} << fields.dump();
  const auto& next = contest.follow(0, witnessed(contest));
  CHECK(eventually([&] { return occurrences(next.log(), warning + cause) == 1; }));
  CHECK(text_of(contest.spec(), "holderIdentity") == "replica-0");
}

TEST_CASE("the draft of a replica that was killed as it started is removed by the next", "[witness]") {
  FileContest contest;
  // It dies as it is about to rename the file of its trial, or its own.
  const Words death{"TEST_SIGNAL=9", GENERATE("TEST_SIGNAL_AT=1", "TEST_SIGNAL_AT=2")};
  REQUIRE(contest.join(witnessed(contest), preloading(contest.files()) + death).process().wait() == 128 + SIGKILL);
  REQUIRE(instance_files(contest).size() == 1);
  // A replica of 0.2.0 that has yet to lock its draft would not make another.
  const fs::path strangers = contest.files().write("witness/.9f3a51c07be2d461", "");
  CHECK(contest.lead(0, witnessed(contest)).process().stop(SIGTERM) == 0);
  CHECK(instance_files(contest) == std::vector{strangers});
}

TEST_CASE("a witness directory on overlayfs, where a worker can lose its lock and live, is refused", "[witness]") {
  const FileContest contest;
  const auto in_overlay = [&](const Words& command) {
    const std::string script =
        "cd $0 && mkdir -p l u w root && mount -t overlay -o lowerdir=l,upperdir=u,workdir=w none root && exec \"$@\"";
    return run(Words{"unshare", "--mount", "--map-root-user", "sh", "-c", script, contest.files() / ""} + command);
  };
  if (const auto trial = in_overlay({"true"}); trial.code != 0) {
    skip("this test needs to mount overlayfs: " + trial.err);
    return;
  }
  const auto finished = in_overlay(Words{LEASEHOLD_COMMAND, "run", "--name=x", "--witness-dir=root/witness"} +
                                   contest.store_flags() + Words{"--", "true"});
  CHECK(finished.code == 1);
  CHECK_THAT(finished.err, contains("frees the lock of a process that closes its descriptors") && contains("emptyDir"));
}

TEST_CASE("a witness directory whose locks prove nothing is refused", "[witness]") {
  Contest contest;
  const auto [setting, cause] =
      GENERATE(std::pair{"TEST_NFS=1", "is on NFS"}, std::pair{"TEST_IDLE_LOCKS=1", "keep nobody out"},
               std::pair{"TEST_FICKLE_INODES=1", "cannot be told from a copy"});
  for (const Words& words : {Words{"witness"}, Words{"elect", "--name=x"}}) {
    const auto finished =
        run(Words{LEASEHOLD_COMMAND} + words +
                Words{"--kubeconfig", contest.kubeconfig(), "--witness-dir", contest.files() / "witness"},
            preloading(contest.files()) + Words{setting});
    CHECK(finished.code == 1);
    CHECK_THAT(finished.err, contains(cause));
  }
}

}  // namespace
}  // namespace test
