// Real processes on the file store.

#include "catch.hpp"
#include "fault_stories.hpp"
#include "file_contest.hpp"

#include <csignal>
#include <list>

namespace test {
namespace {

TEST_CASE("every command works on files", "[file]") {
  FileContest contest;
  CHECK_THAT(contest.command({"status"}).err, contains("there is no directory"));
  CHECK(contest.command({"doctor"}).code == 0);
  CHECK_THAT(contest.command({"status"}).err, contains("there are no Leases"));

  const Process watch{Words{LEASEHOLD_COMMAND, "watch", "-ojson"} + contest.store_flags()};
  // With so long a period, only the watch can tell the follower of a release.
  const Words slow{"--lease-duration=3h", "--renew-deadline=2h", "--retry-period=1h"};
  auto& first = contest.lead(0, slow);
  auto& second = contest.follow(0, slow);
  CHECK_THAT(contest.command({"status", "--name=x"}).out, contains(first.identity()));
  CHECK_THAT(contest.command({"step-down", "--name=x"}).out, contains("\"replica-1\" leads now"));
  second.await_leading();
  CHECK(eventually([&] { return occurrences(watch.out(), second.identity()) == 1; }));
  CHECK(run(Words{LEASEHOLD_COMMAND, "run", "--name=y"} + contest.store_flags() + Words{"--", "sh", "-c", "exit 7"})
            .code == 7);

  const auto members = Words{LEASEHOLD_COMMAND, "members", "-lapp=x", "--join", "-ojson"} + contest.store_flags();
  const Process one{members + Words{"--id=a"}};
  Process other{members + Words{"--id=b"}};
  REQUIRE(eventually([&] { return occurrences(one.out(), R"(["a","b"])") == 1; }));
  CHECK(events_in(contest.command({"status", "-lapp=x", "-ojson"}).out).at(0)["leases"].size() == 2);
  CHECK(other.stop(SIGTERM) == 0);
  CHECK(eventually([&] { return events_in(one.out()).back()["members"] == Json{"a"}; }));
  CHECK(contest.checked_terms() == 2);
  CHECK(first.log() + second.log() == "");
}

TEST_CASE("a replica that is frozen or killed at any step of a write holds nobody up, and undoes nothing", "[file]") {
  const int signal = GENERATE(SIGSTOP, SIGKILL);
  // These steps are the creation of the Lease, and two renewals.
  constexpr int steps = 16;
  std::list<FileContest> contests(steps);
  std::vector<std::pair<Contender*, Contender*>> pairs;
  for (FileContest& contest : contests) {
    const Words environment{"TEST_SIGNAL=" + std::to_string(signal),
                            "TEST_SIGNAL_AT=" + std::to_string(pairs.size() + 1)};
    pairs.emplace_back(&contest.join({}, preloading(contest.files()) + environment), nullptr);
  }
  auto contest = contests.begin();
  for (auto& [victim, rival] : pairs) {
    const auto state = "/proc/" + std::to_string(victim->process().id()) + "/stat";
    REQUIRE(eventually(
        [&, &each = victim] { return !each->process().running() || occurrences(read_file(state), ") T ") == 1; }));
    victim->freeze(signal);
    rival = &(contest++)->join();
  }
  contest = contests.begin();
  for (auto& [victim, rival] : pairs) {
    rival->await_leading();
  }
  contests.back().await_renewals(3);  // The names that the frozen ones were about to use are free again by now.
  for (auto& [victim, rival] : pairs) {
    victim->process().signal(SIGCONT);
  }
  contests.back().await_renewals(3);
  for (auto& [victim, rival] : pairs) {
    CHECK(text_of(contest->spec(), "holderIdentity") == rival->identity());
    CHECK((rival->leading() && rival->terms().size() == 1));
    CHECK((contest++)->checked_terms() <= 2);
  }
}

TEST_CASE("the draft of a new Lease is removed by the next writer if its maker was killed, not if it is frozen",
          "[file]") {
  FileContest contest;
  const auto drafts = [&] {
    return std::ranges::distance(std::filesystem::directory_iterator{contest.files() / "store/leases/.new"});
  };
  const Words job{LEASEHOLD_COMMAND,         "run", "--name=y", "--backend=file", "--directory",
                  contest.files() / "store", "--",  "true"};
  if (GENERATE(false, true)) {
    must_run(job);  // So that the next writer has nothing to create.
  }
  Process& maker =
      contest
          .join({}, preloading(contest.files()) + Words{"TEST_SIGNAL=" + std::to_string(SIGSTOP), "TEST_SIGNAL_AT=1"})
          .process();
  REQUIRE(
      eventually([&] { return occurrences(read_file("/proc/" + std::to_string(maker.id()) + "/stat"), ") T ") == 1; }));
  if (std::filesystem::exists(contest.files() / "store/leases/y")) {
    must_run(job);
  }
  CHECK(drafts() == 1);
  maker.stop(SIGKILL);
  must_run(job);
  CHECK(drafts() == 0);
}

TEST_CASE("a listing finishes a deletion that was cut short", "[file]") {
  const FileContest contest;
  contest.files().write("store/leases/x/9000000000000000.json", "{\"deleted\":true}\n");
  CHECK(contest.command({"status"}).code == 0);
  CHECK_FALSE(std::filesystem::exists(contest.files() / "store/leases/x"));
  CHECK(std::filesystem::exists(contest.files() / "store/leases/.floor/9000000000000000"));
}

TEST_CASE("tokens go on rising when the directory is cleared, and no two replicas lead", "[file]") {
  FileContest contest;
  auto& first = contest.lead();
  contest.follow();
  std::filesystem::rename(contest.files() / "store/leases", contest.files() / "gone");
  first.await_log("lease_deleted");
  CHECK(eventually([&] { return contest.checked_terms() == 2; }));
}

TEST_CASE("steps of the time of day do not matter on files", "[file]") {
  FileContest contest;
  check_clock_steps(contest);
}

TEST_CASE("a network file system is refused, and so is a file", "[file]") {
  const FileContest contest;
  const auto refusal = contest.command({"elect", "--name=x"}, preloading(contest.files()) + Words{"TEST_NFS=1"});
  CHECK(refusal.code == 1);
  CHECK_THAT(refusal.err, contains("is on NFS"));
  CHECK_FALSE(std::filesystem::exists(contest.files() / "store"));
  contest.files().write("store", "");
  CHECK_THAT(contest.command({"elect", "--name=x"}).err, contains("Not a directory. Name a directory"));
}

TEST_CASE("a directory whose name has kept a line's end is refused", "[file]") {
  const Scratch files;
  const std::string directory = files / GENERATE("store\r", "store\n");
  const auto flags =
      GENERATE(false, true) ? Words{"--directory", files / "store", "--witness-dir"} : Words{"--directory"};
  Process replica{Words{LEASEHOLD_COMMAND, "elect", "--name=x", "--backend=file"} + flags + Words{directory}};
  REQUIRE(eventually([&] { return !(replica.out() + replica.err()).empty(); }));
  REQUIRE_THAT(replica.err(), contains("has a control character"));
  CHECK(replica.wait() == 1);
  CHECK_FALSE(std::filesystem::exists(directory));
}

}  // namespace
}  // namespace test
