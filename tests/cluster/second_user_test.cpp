// Directories that several users share. It takes root to be them.

#include "catch.hpp"
#include "contest.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace test {
namespace {

struct Account {
  uid_t user = 0;
  /// Beside the one that has its own number.
  gid_t group = 0;
};

constexpr gid_t team = 61000;
constexpr Account superuser{};
constexpr Account ann{61001, team};
constexpr Account bob{61002, team};

/// A directory, and a copy of the command that everybody may run.
class SharedDirectory {
 public:
  SharedDirectory(uid_t owner, gid_t group, mode_t mode) {
    std::filesystem::copy_file(LEASEHOLD_COMMAND, files_ / "leasehold");
    REQUIRE(::chmod((files_ / "").c_str(), 0755) == 0);
    REQUIRE(::chmod((files_ / "leasehold").c_str(), 0755) == 0);
    std::filesystem::create_directory(path());
    REQUIRE(::chown(path().c_str(), owner, group) == 0);
    REQUIRE(::chmod(path().c_str(), mode) == 0);
  }

  [[nodiscard]] std::string path() const { return files_ / "shared"; }

  /// The command on a file store, under a umask that shuts everybody else out.
  [[nodiscard]] Words as(const Account& account, const std::string& verb, const Words& flags = {},
                         const std::string& below = "") const {
    const auto id = std::to_string(account.user);
    return Words{"setpriv", "--reuid=" + id, "--regid=" + id, "--groups=" + std::to_string(account.group),
                 "--pdeathsig=KILL"} +
           Words{"sh", "-c", "umask 077; exec \"$@\"", "sh", files_ / "leasehold", verb} +
           Words{"--backend=file", "--directory", path() + below} + flags;
  }

  /// As if root had made all of `entry` for itself.
  void close_off(const std::string& entry) const {
    must_run({"chown", "-R", "0:0", path() + "/" + entry});
    must_run({"chmod", "-R", "go=", path() + "/" + entry});
  }

 private:
  Scratch files_;
};

bool can_change_user() {
  if (::geteuid() != 0) {
    skip("this test needs root");
  }
  return ::geteuid() == 0 && have_program("setpriv");
}

Words job_on(const std::string& name) { return {"--name=" + name, "--timeout=20s", "--", "true"}; }

void await_words(const Process& process, const std::string& words) {
  const bool said = eventually([&] { return occurrences(process.out() + process.err(), words) > 0; });
  INFO(process.out() + process.err());
  REQUIRE(said);
}

TEST_CASE("whoever may write to a directory can use its store after anybody else", "[file]") {
  if (!can_change_user()) {
    return;
  }
  const auto [owner, mode, first, below] =
      GENERATE(std::tuple{ann.user, 0700U, superuser, ""}, std::tuple{ann.user, 0755U, superuser, "/not/made/yet"},
               std::tuple{0U, 0770U, bob, ""}, std::tuple{0U, 02770U, bob, ""},
               std::tuple{0U, 0777U, Account{bob.user, bob.user}, ""});
  CAPTURE(owner, mode, first.user, below);
  const SharedDirectory shared{owner, team, mode};
  // Between them these watch, create, renew and delete.
  for (const Account& account : {first, ann, first}) {
    for (const Words& command : {shared.as(account, "run", job_on("x"), below), shared.as(account, "doctor", {}, below),
                                 shared.as(account, "run", job_on("of-" + std::to_string(account.user)), below),
                                 shared.as(account, "status", {}, below)}) {
      const auto finished = run(command);
      INFO(finished.out + finished.err);
      REQUIRE(finished.code == 0);
      CHECK_THAT(finished.err, !contains("denied"));
    }
  }
}

TEST_CASE("a store gives nobody more than its directory does", "[file]") {
  if (!can_change_user()) {
    return;
  }
  // In the first the team may only read. The second is like /tmp.
  const SharedDirectory shared{ann.user, team, GENERATE(0750U, 01777U)};
  must_run(shared.as(ann, "run", job_on("x")));
  CHECK_THAT(must_run(shared.as(bob, "status")), contains("\nx "));
  const auto refused = run(shared.as(bob, "run", Words{"--no-wait", "--retry-period=100ms"} + job_on("x")));
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, contains("Permission denied"));
}

TEST_CASE("a store that is closed to this user is warned of once, and ends a run that may not wait", "[file]") {
  if (!can_change_user()) {
    return;
  }
  const SharedDirectory shared{ann.user, team, 0755};
  must_run(shared.as(ann, "run", job_on("x")));
  const auto [entry, name] = GENERATE(std::pair{"leases/x", "x"}, std::pair{"leases/.new", "y"});
  shared.close_off(entry);
  must_run({"chmod", "-R", "go=rX", shared.path() + "/" + entry});
  const Words flags{"--retry-period=50ms", std::string{"--name="} + name};
  const Process patient{shared.as(ann, "run", flags + Words{"--", "echo", "has run"})};
  await_words(patient, "Permission denied");

  const auto refused = run(shared.as(ann, "run", Words{"--no-wait", "--retry-period=500ms"} + job_on(name)));
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, contains("--no-wait forbids waiting: cannot use \"" + shared.path() + "/" + entry + "\"") &&
                              contains("chown -R"));

  must_run({"chown", "-R", std::to_string(ann.user), shared.path()});
  await_words(patient, "has run");
  CHECK(occurrences(patient.err(), "Permission denied") == 1);
}

TEST_CASE("a Lease that cannot be read is named, and hides no other", "[file]") {
  if (!can_change_user()) {
    return;
  }
  const SharedDirectory shared{ann.user, team, 0755};
  for (const std::string name : {"closed", "damaged", "odd", "sound"}) {
    must_run(shared.as(ann, "run", job_on(name)));
  }
  shared.close_off("leases/closed");
  must_run({"touch", shared.path() + "/leases/damaged/9000000000000000.json"});
  must_run({"mkdir", shared.path() + "/leases/odd/9000000000000000.json"});

  const auto status = run(shared.as(ann, "status"));
  CHECK(status.code == 0);
  CHECK_THAT(status.out, contains("\nsound "));
  for (const std::string name : {"closed", "damaged", "odd"}) {
    CHECK(occurrences(status.err, "the Lease \"" + name + "\" is left out") == 1);
  }
  CHECK(run(shared.as(ann, "status", {"--name=closed"})).code == 1);
  const Process member{shared.as(ann, "members", {"-lapp=x", "--join", "--id=a", "-ojson"})};
  await_words(member, R"(["a"])");
}

TEST_CASE("a witness guards another user's elector, and says so if it cannot read its file", "[witness]") {
  if (!can_change_user()) {
    return;
  }
  const SharedDirectory shared{0, team, 0770};
  const SharedDirectory locks{0, team, 0770};
  const Words directory{"--witness-dir", locks.path()};
  Process leader{shared.as(ann, "elect", Words{"--name=x", "--lease-duration=3h", "--renew-deadline=2h"} + directory)};
  await_words(leader, "started leading");
  const auto file = std::filesystem::directory_iterator { locks.path() } -> path();
  const bool closed = GENERATE(false, true);
  if (closed) {
    must_run({"chmod", "600", file});
  }
  const Process witness{shared.as(bob, "witness", directory)};
  if (closed) {
    await_words(witness, file.filename().string() + "\" cannot prove its elector's death");
    CHECK_THAT(witness.err(), contains("Permission denied"));
    must_run({"chmod", "644", file});
  }
  await_words(witness, "watching");
  leader.stop(SIGKILL);
  await_words(witness, "released");
}

}  // namespace
}  // namespace test
