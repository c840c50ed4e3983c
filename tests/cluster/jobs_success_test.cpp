// A job that has succeeded does not run again, whatever happens next.

#include "catch.hpp"
#include "file_contest.hpp"
#include "nomad_cluster.hpp"
#include "recipe_stories.hpp"

#include <filesystem>

namespace test {
namespace {

/// A job for one key. It notes `mark` in the file "runs", and succeeds once there is a file named `mark`.
Words gated_job(const Arena& arena, const std::string& mark, const std::string& prelude = "") {
  return {"--once-per=k",
          "--",
          "sh",
          "-c",
          "cd \"$0\"; " + prelude + "printf $1 >>runs; until [ -e $1 ]; do sleep 0.02; done",
          arena.files() / ".",
          mark};
}

/// Leaves a process that notes SIGTERM in the file "helper", and stops only once there is a file "enough".
constexpr const char* slow_helper =
    "(trap 'echo told >helper' TERM; : >helper; until [ -e enough ]; do sleep 0.02; done) & "
    "until [ -e helper ]; do sleep 0.02; done; ";

void await_file(const Arena& arena, const std::string& name, const std::string& text) {
  REQUIRE(eventually([&] { return read_file(arena.files() / name) == text; }));
}

/// For a successor. Its retry period is how long it waits for a predecessor's key, so this has room for a slow machine.
const Words patient_timings{"--lease-duration=8s", "--renew-deadline=7s", "--retry-period=3s"};

/// Takes the store away from the replicas that join through it: connections are refused, or the disk fails.
class Outage {
 public:
  explicit Outage(Arena& arena)
      : arena_{arena},
        relay_{arena.server_port() == 0 ? std::nullopt : std::make_optional<Relay>(arena.server_port())} {}

  /// Waits until the replica knows who leads.
  Contender& join(const Words& flags) {
    return relay_ ? arena_.follow(relay_->port(), flags)
                  : arena_.follow(0, flags,
                                  preloading(arena_.files()) + Words{"TEST_DISK_FAULT=" + arena_.files() / "fault"});
  }

  void begin() { relay_ ? relay_->set(Relay::Mode::refusing) : static_cast<void>(arena_.files().write("fault", "")); }
  void end() {
    relay_ ? relay_->set(Relay::Mode::passing) : static_cast<void>(std::filesystem::remove(arena_.files() / "fault"));
  }

 private:
  Arena& arena_;
  std::optional<Relay> relay_;
};

void check_success_before_helper_stops(Arena& arena) {
  // No renewal is due, and the helper holds back the release, so only a write of its own can record the key.
  const Words slow{"--lease-duration=20h", "--renew-deadline=19h", "--retry-period=9h", "--grace-period=1h"};
  auto& winner = arena.lead(0, slow + gated_job(arena, "a", slow_helper));
  auto& waiting = arena.follow(0, gated_job(arena, "b"));
  arena.files().write("a", "");
  await_file(arena, "helper", "told\n");
  CHECK(waiting.process().wait() == 0);
  winner.process().signal(SIGTERM);
  CHECK(arena.spec()["holderIdentity"] == winner.identity());
  arena.files().write("enough", "");
  CHECK(winner.process().wait() == 0);
  CHECK(text_of(arena.spec(), "holderIdentity").empty());
  CHECK(read_file(arena.files() / "runs") == "a");
}

void check_success_in_outage(Arena& arena) {
  Outage outage{arena};
  auto& winner = outage.join(gated_job(arena, "a"));
  auto& waiting = outage.join(patient_timings + gated_job(arena, "b"));
  await_file(arena, "runs", "a");
  outage.begin();
  arena.files().write("a", "");
  winner.await_log("is not recorded yet");
  winner.process().signal(SIGTERM);
  REQUIRE(eventually([&] { return waiting.leader().empty(); }));
  outage.end();
  CHECK(winner.process().wait() == 0);
  CHECK_THAT(winner.log(), !contains("may run it again"));
  CHECK(waiting.process().wait() == 0);
  CHECK(read_file(arena.files() / "runs") == "a");
}

void check_key_after_takeover(Arena& arena) {
  auto& winner = arena.lead(0, gated_job(arena, "a"));
  auto& successor = arena.follow(0, patient_timings + gated_job(arena, "b"));
  await_file(arena, "runs", "a");
  winner.freeze(SIGSTOP);
  arena.files().write("a", "");
  successor.await_leading();
  CHECK(winner.process().stop(SIGCONT) == 0);
  CHECK(successor.process().wait() == 0);
  CHECK_THAT(successor.process().out(), contains("already_done"));
  CHECK(text_of(arena.spec(), "holderIdentity").empty());
  CHECK(read_file(arena.files() / "runs") == "a");
}

void check_lease_deleted_at_success(Arena& arena) {
  auto& winner = arena.lead(0, gated_job(arena, "a", "echo $PPID >guard; "));
  await_file(arena, "runs", "a");
  const auto guard_state = "/proc/" + std::to_string(std::stoi(read_file(arena.files() / "guard"))) + "/stat";
  winner.freeze(SIGSTOP);
  arena.files().write("a", "");
  REQUIRE(eventually([&] { return occurrences(read_file(guard_state), ") Z ") == 1; }));
  arena.delete_lease();
  CHECK(winner.process().stop(SIGCONT) == 0);
  CHECK(join_directly(arena, gated_job(arena, "a")).process().wait() == 0);
  CHECK(read_file(arena.files() / "runs") == "a");
}

template <class SomeArena>
void check_a_success() {
  const auto [name, story] = GENERATE(table<std::string, void (*)(Arena&)>({
      {"a helper is slow to stop", check_success_before_helper_stops},
      {"the store is away until the Lease has expired", check_success_in_outage},
      {"another replica has taken over", check_key_after_takeover},
      {"the Lease is deleted", check_lease_deleted_at_success},
  }));
  INFO(name);
  SomeArena arena;
  story(arena);
}

TEST_CASE("a success is recorded on files", "[success][rule-33]") { check_a_success<FileContest>(); }
TEST_CASE("a success is recorded on Kubernetes", "[jobs-kubernetes][rule-33]") { check_a_success<Contest>(); }
TEST_CASE("a success is recorded on Nomad", "[jobs-nomad][rule-33]") { check_a_success<NomadContest>(); }

TEST_CASE("a key that cannot be recorded is given up at the limit, with the cause", "[success][rule-33]") {
  FileContest contest;
  Outage outage{contest};
  auto& winner = outage.join(Words{"--lease-duration=3s", "--renew-deadline=2s"} + gated_job(contest, "a"));
  await_file(contest, "runs", "a");
  outage.begin();
  contest.files().write("a", "");
  CHECK(winner.process().wait() == 0);
  CHECK_THAT(winner.log(),
             contains("within 9s, so another replica may run it again: ") && contains("Input/output error"));
}

TEST_CASE("a run that began before the key arrived is not cut short by it", "[success][rule-33]") {
  FileContest contest;
  auto& winner = contest.lead(0, gated_job(contest, "a"));
  auto& successor = contest.follow(0, gated_job(contest, "b", "trap 'printf ! >>runs' TERM; "));
  await_file(contest, "runs", "a");
  winner.freeze(SIGSTOP);
  contest.files().write("a", "");
  await_file(contest, "runs", "ab");
  CHECK(winner.process().stop(SIGCONT) == 0);
  CHECK(join_directly(contest, gated_job(contest, "c")).process().wait() == 0);
  contest.await_renewals(2);
  contest.files().write("b", "");
  CHECK(successor.process().wait() == 0);
  CHECK(read_file(contest.files() / "runs") == "ab");
}

TEST_CASE("a success outlasts a guard process that dies before the helpers have stopped", "[success][rule-33]") {
  FileContest contest;
  contest.files().write("a", "");
  auto& winner = contest.join(gated_job(contest, "a", std::string{"echo $PPID >guard; "} + slow_helper));
  await_file(contest, "helper", "told\n");
  ::kill(std::stoi(read_file(contest.files() / "guard")), SIGKILL);
  CHECK(winner.process().wait() == 0);
  CHECK_THAT(winner.log(), contains("what the command left behind was killed"));
  CHECK_THAT(contest.command({"status", "-ojson"}).out, contains("\"k\""));
}

TEST_CASE("a signal at the very end does not replace the exit code", "[success]") {
  FileContest contest;
  const auto environment = preloading(contest.files()) + Words{"TEST_LATE_SIGNAL=1"};
  CHECK(contest.join({"--once-per=k", "--", "true"}, environment).process().wait() == 0);
  CHECK(contest.lead(0, {}, environment).process().stop(SIGTERM) == 0);
}

}  // namespace
}  // namespace test
