// The shipped clients, in the programs that people write with them.

#include "catch.hpp"
#include "file_contest.hpp"
#include "recipe_stories.hpp"
#include "support/strings.hpp"

#include <filesystem>

namespace test {
namespace {

/// A term then ends only by choice, and the Lease is free only once it is released.
Words never_expiring() { return {"--lease-duration=3h", "--renew-deadline=2h"}; }

/// A sidecar on files, and a program that is its client.
struct Service {
  explicit Service(const Words& flags = {}) : sidecar{contest.join(flags + Words{"--socket", path})} {}

  /// `code` finds terms, path, say(line), and GO, a shell command that waits for go().
  Process& start(const std::string& runtime, const std::string& code, const Words& wrapper = {}) {
    const std::string folder = LEASEHOLD_SOURCE "/examples/clients";
    const auto* python = R"(
import os, signal, subprocess, sys, threading, time
from leasehold_client import terms
path = sys.argv[1]
GO = os.environ["GO"]
def say(line): os.write(1, f"{line}\n".encode())
)";
    const auto node = "import { terms } from '" + folder + R"(/leasehold-client.mjs';
import { exec, execSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
const path = process.argv[1], GO = process.env.GO, say = console.log;
)";
    const Words command = runtime == "node" ? Words{"node", "--input-type=module", "-e", node + code, path}
                                            : Words{"python3", "-B", "-c", python + code, path};
    const auto wait =
        "until [ -e " + contest.files() / "go" + " -o ! -d " + contest.files() / "" + " ]; do sleep 0.02; done";
    return program.emplace(wrapper + command, Words{"PYTHONPATH=" + folder, "GO=" + wait});
  }

  void go() const { contest.files().write("go", ""); }

  void await_output(const std::string& text, std::size_t count = 1) const {
    const bool seen = eventually([&] { return occurrences(program->out(), text) >= count; });
    INFO("waiting for " << text << " in:\n" << program->out() << program->err());
    REQUIRE(seen);
  }

  void await_release() const {
    CHECK(eventually([&] { return !sidecar.terms().empty() && sidecar.terms().front().reason == "yielded"; }));
  }

  FileContest contest;
  std::string path = contest.files() / "socket";
  Contender& sidecar;
  std::optional<Process> program;
};

/// Empty, with a warning, if this user may not make those namespaces.
Words unsharing(const Words& flags) {
  Words wrapper = Words{"unshare", "--user", "--map-root-user"} + flags;
  if (find_program("unshare").empty() || run(wrapper + Words{"true"}).code != 0) {
    skip("this user may not unshare " + flags.front());
    return {};
  }
  return wrapper;
}

pid_t child_of(const Process& wrapper) {
  const auto id = std::to_string(wrapper.id());
  const auto children = "/proc/" + id + "/task/" + id + "/children";
  REQUIRE(eventually([&] { return !read_file(children).empty(); }));
  return std::stoi(read_file(children));
}

/// The manual's loop in that language, as it stands there.
std::string manuals_loop(const std::string& language) {
  const auto page = read_file(LEASEHOLD_SOURCE "/docs/sidecar.md");
  const auto begin = page.find('\n', page.find("```" + language));
  return replaced(page.substr(begin, page.find("```", begin) - begin), "\"/run/leasehold/socket\"", "path");
}

/// The manual's loop, with a batch that lasts until Service::go().
std::string invoicing(const std::string& runtime) {
  return runtime == "node" ? R"(
const sendInvoices = async () => { say('begin'); await new Promise((done) => exec(GO, done)); say('end'); };
)" + manuals_loop("js")
                           : R"(
def send_invoices(fencing_token): say('begin'); subprocess.run(GO, shell=True); say('end')
)" + manuals_loop("python");
}

Words shipped_client(const std::string& runtime, const std::string& socket) {
  const std::string folder = LEASEHOLD_SOURCE "/examples/clients/";
  return {runtime, folder + (runtime == "node" ? "leasehold-client.mjs" : "leasehold_client.py"), socket};
}

TEST_CASE("a shipped client drains, outlives its sidecar, and says why it is refused", "[clients]") {
  const std::string runtime = GENERATE("python3", "node");
  if (!have_program(runtime)) {
    return;
  }
  FileContest contest;
  const auto path = contest.files() / "socket";
  const Process client{shipped_client(runtime, path)};
  for (int life = 0; life < 2; ++life) {
    auto& sidecar = contest.lead(0, Words{"--socket", path} + never_expiring());
    const auto token = std::to_string(sidecar.terms().front().token);
    REQUIRE(eventually([&] { return client.out().ends_with("begin " + token + "\n"); }));
    if (life == 0) {
      CHECK_THAT(run(shipped_client(runtime, path)).err, contains("another client is connected"));
    }
    CHECK(sidecar.process().stop(SIGTERM) == 0);
    CHECK(sidecar.terms().front().reason == "released");
    CHECK(client.out().ends_with("end " + token + "\n"));
  }
  CHECK(client.err().empty());
}

TEST_CASE("a term that a shipped client has given up has no time left", "[clients]") {
  if (!have_program("python3") || !have_program("node")) {
    return;
  }
  FileContest contest;
  const auto path = contest.files() / "socket";
  const std::string clients = LEASEHOLD_SOURCE "/examples/clients";
  contest.join({"--socket", path});
  const auto* python = "import sys; from leasehold_client import terms; print(next(terms(sys.argv[1])).remaining())";
  CHECK(must_run({"python3", "-B", "-c", python, path}, {"PYTHONPATH=" + clients}) == "0\n");
  const auto node = "import { terms } from '" + clients + "/leasehold-client.mjs'; let term;" +
                    "for await (term of terms(process.argv[1])) break; console.log(term.remainingMs());";
  CHECK(must_run({"node", "--input-type=module", "-e", node, path}) == "0\n");
}

TEST_CASE("SIGTERM lets the batch of the manual's loop finish, and then hands over", "[clients]") {
  const std::string runtime = GENERATE("python3", "node");
  const bool as_pid_1 = GENERATE(false, true);
  const Words wrapper = as_pid_1 ? unsharing({"--pid", "--fork", "--kill-child", "--mount-proc"}) : Words{};
  if (!have_program(runtime) || (as_pid_1 && wrapper.empty())) {
    return;
  }
  Service service{never_expiring()};
  auto& program = service.start(runtime, invoicing(runtime), wrapper);
  service.await_output("begin");
  REQUIRE(::kill(as_pid_1 ? child_of(program) : program.id(), SIGTERM) == 0);
  service.contest.await_renewals(1);
  CHECK(service.sidecar.leading());
  service.go();
  CHECK(program.wait() == 0);
  CHECK(program.out() == "begin\nend\n");
  service.await_release();
}

TEST_CASE("SIGTERM still ends a program that would run on", "[clients]") {
  const auto [runtime, code, batches] = GENERATE(table<std::string, std::string, std::size_t>({
      {"python3", R"(
threading.Thread(target=time.sleep, args=[600]).start()
for term in terms(path):
    while term.may_start(1): say('batch'); time.sleep(0.1)
)",
       1},
      {"node", R"(setInterval(() => {}, 1000);
for await (const term of terms(path)) while (term.mayStart(1000)) { say('batch'); await sleep(100); })",
       1},
      {"node",
       "for await (const term of terms(path)) while (term.mayStart(1000)) { say('batch'); execSync('sleep 0.4'); }", 4},
  }));
  if (!have_program(runtime)) {
    return;
  }
  Service service{never_expiring()};
  service.start(runtime, code);
  service.await_output("batch", batches);
  CHECK(service.program->stop(SIGTERM) == 128 + SIGTERM);
}

TEST_CASE("a program's own handler of SIGTERM still runs, and a follower exits too", "[clients]") {
  const auto [runtime, code] = GENERATE(table<std::string, std::string>({
      {"python3", R"(
signal.signal(signal.SIGTERM, lambda *_: say('handled'))
for term in terms(path): say('begin')
say('after')
)"},
      {"node", R"(process.once('SIGTERM', () => say('handled'));
for await (const term of terms(path)) say('begin');
say('after');)"},
  }));
  if (!have_program(runtime)) {
    return;
  }
  Service service{never_expiring()};
  service.contest.lead();
  auto& program = service.start(runtime, code);
  REQUIRE(eventually([&] { return occurrences(read_file("/proc/net/unix"), service.path + "\n") == 2; }));
  CHECK(program.stop(SIGTERM) == 0);
  CHECK(program.out() == "handled\nafter\n");
}

TEST_CASE("a program that leaves its loop says drained, unless its batch may still run", "[clients][rule-34]") {
  const auto [runtime, body, drained] = GENERATE(table<std::string, std::string, bool>({
      {"python3", "break", true},
      {"python3", "subprocess.run('true'); sys.exit()", true},
      {"python3", "batch = subprocess.Popen(GO, shell=True); raise ValueError", false},
      {"python3", "subprocess.run(f'({GO}) & kill $PPID; wait', shell=True)", false},
      {"node", "break", true},
      {"node", "execSync('true'); process.exit()", true},
      {"node", "exec(GO); throw new Error()", false},
      {"node", "exec(GO); process.exit()", false},
  }));
  if (!have_program(runtime)) {
    return;
  }
  CAPTURE(body);
  Service service{never_expiring()};
  service
      .start(runtime, runtime == "node"
                          ? "for await (const term of terms(path)) { " + body + " }"
                          : "signal.signal(signal.SIGTERM, lambda *_: sys.exit())\nfor term in terms(path): " + body)
      .wait();
  if (drained) {
    service.await_release();
  } else {
    service.sidecar.await_log("without saying \"drained\"");
    CHECK(service.sidecar.leading());
  }
}

TEST_CASE("a forked child neither speaks for its parent, nor keeps its socket or its handler", "[clients][rule-34]") {
  if (!have_program("python3")) {
    return;
  }
  Service service{never_expiring()};
  auto& program = service.start("python3", R"(
parent = os.getpid()
for term in terms(path):
    if os.fork() == 0:
        continue
    os.wait()
    if os.fork() == 0:
        signal.raise_signal(signal.SIGTERM)
        os._exit(0)
    say(f'signal {os.WTERMSIG(os.wait()[1])}')
    if os.fork() == 0:
        os.system(GO)
        os._exit(0)
    while term.may_start(1): say('batch'); time.sleep(0.1)
)");
  service.await_output("batch");
  service.contest.await_renewals(2);
  CHECK((service.sidecar.leading() && service.sidecar.terms().size() == 1));
  CHECK(program.out().starts_with("signal 15\n"));
  program.stop(SIGKILL);
  service.sidecar.await_log("without saying \"drained\"");
}

TEST_CASE("batches that let nothing else run keep a healthy term", "[clients]") {
  const auto [runtime, code] = GENERATE(table<std::string, std::string>({
      // With this interval, no other thread gets to run unless the batch lets it.
      {"python3", R"(
import ctypes
sys.setswitchinterval(1000)
for term in terms(path):
    say('term')
    while term.may_start(1): ctypes.PyDLL(None).write(1, b'batch\n', 6); ctypes.PyDLL(None).usleep(250_000)
)"},
      {"node", R"(for await (const term of terms(path)) {
  say('term');
  while (term.mayStart(1000)) { say('batch'); execSync('sleep 0.25'); }
})"},
  }));
  if (!have_program(runtime)) {
    return;
  }
  Service service;
  service.start(runtime, code);
  service.await_output("batch", 13);
  CHECK(occurrences(service.program->out(), "term") == 1);
  CHECK(service.sidecar.process().stop(SIGTERM) == 0);
  CHECK(service.sidecar.terms().front().reason == "released");
}

TEST_CASE("a token of 19 digits is exact in every event, and in the clients", "[clients]") {
  const std::string runtime = GENERATE("python3", "node");
  if (!have_program(runtime)) {
    return;
  }
  const std::string token = "1763596440927791204";
  FileContest contest;
  std::filesystem::create_directories(contest.files() / "store/leases/.floor");
  contest.files().write("store/leases/.floor/1763596440927791203", "");
  const auto path = contest.files() / "socket";
  auto& sidecar = contest.join(Words{"--socket", path} + never_expiring());
  const Process client{shipped_client(runtime, path)};
  REQUIRE(eventually([&] { return !client.out().empty(); }));
  CHECK(client.out().starts_with("begin " + token + "\n"));
  CHECK(sidecar.process().stop(SIGTERM) == 0);
  CHECK(sidecar.terms().front().reason == "released");
  CHECK_THAT(sidecar.process().out(), contains(R"("token":)" + token + R"(,"token_text":")" + token + '"'));

  const Process member{Words{LEASEHOLD_COMMAND, "shards", "--name=y", "--count=1", "--output=json"} +
                       contest.store_flags()};
  REQUIRE(eventually([&] { return !events_in(member.out()).empty(); }));
  const Json started = events_in(member.out()).front();
  CHECK(text_of(started, "token_text") == started["token"].dump());
}

/// Moves both of the clocks that a client may read.
Words shifting_clocks(const std::string& seconds) {
  return unsharing({"--time", "--boottime=" + seconds, "--monotonic=" + seconds, "--fork", "--kill-child"});
}

TEST_CASE("a client whose clock is behind stops before a frozen sidecar's successor starts", "[clients][rule-34]") {
  const std::string runtime = GENERATE("python3", "node");
  const Words wrapper = shifting_clocks("-60");
  if (!have_program(runtime) || wrapper.empty()) {
    return;
  }
  Service service;
  const auto client = child_of(service.program.emplace(wrapper + shipped_client(runtime, service.path)));
  service.await_output("end");
  auto& successor = service.contest.follow();
  // The lines that it then reads late must not pass for fresh ones.
  REQUIRE(::kill(client, SIGSTOP) == 0);
  service.contest.await_renewals(2);
  CHECK(service.sidecar.terms().size() == 1);
  service.sidecar.freeze(SIGSTOP);
  successor.await_leading();
  const auto batches = occurrences(service.program->out(), "begin");
  REQUIRE(::kill(client, SIGCONT) == 0);
  service.contest.await_renewals(2);
  // One may have been let through just before the pause.
  CHECK(occurrences(service.program->out(), "begin") <= batches + 1);
}

TEST_CASE("a client whose clock is far ahead says so, and gives the term back", "[clients]") {
  const std::string runtime = GENERATE("python3", "node");
  const Words wrapper = shifting_clocks("60");
  if (!have_program(runtime) || wrapper.empty()) {
    return;
  }
  Service service;
  auto& program = service.start(runtime, invoicing(runtime), wrapper);
  REQUIRE(eventually([&] { return !program.running(); }));
  CHECK_THAT(program.err(), contains("ahead of the sidecar's"));
  service.await_release();
  CHECK(service.sidecar.log().empty());
}

}  // namespace

void check_clients(Arena& arena) {
  if (!have_program("python3") || !have_program("node")) {
    return;
  }
  const auto log = arena.files() / "work";
  std::list<Process> clients;
  const auto new_client = [&](const std::string& runtime) {
    const auto path = arena.files() / ("socket-" + std::to_string(clients.size()));
    clients.emplace_back(Words{"sh", "-c", R"(exec "$@" >>"$0")", log} + shipped_client(runtime, path));
    return Words{"--socket", path};
  };
  const auto await_work = [&](const Contender& sidecar) {
    sidecar.await_leading();
    const auto line = "end " + std::to_string(sidecar.terms().back().token) + "\n";
    REQUIRE(eventually([&] { return occurrences(read_file(log), line) > 0; }));
  };

  Severable severed{arena, new_client("python3")};
  await_work(severed.replica());
  auto& second = arena.follow(0, new_client("node"));
  severed.cut_off();
  await_work(second);

  auto& third = arena.follow(0, new_client("python3"));
  second.freeze(SIGSTOP);
  await_work(third);

  auto& fourth = arena.follow(0, new_client("node"));
  third.freeze(SIGKILL);
  await_work(fourth);

  auto& fifth = arena.follow(0, new_client("python3"));
  std::next(clients.begin(), 3)->stop(SIGKILL);
  await_work(fifth);

  // The batch is a child process, which runs on for a second after its service is killed.
  const auto path = arena.files() / "socket-of-batches";
  auto& sixth = arena.follow(0, {"--socket", path});
  const auto* service = R"(
import subprocess, sys
from leasehold_client import terms
for term in terms(sys.argv[1]):
    while term.may_start(2):
        subprocess.run(f"kill -9 $PPID; sleep 1; echo orphan {term.token} >>{sys.argv[2]}", shell=True)
)";
  Process killed{{"python3", "-B", "-c", service, path, log}, {"PYTHONPATH=" LEASEHOLD_SOURCE "/examples/clients"}};
  CHECK(clients.back().stop(SIGTERM) == 0);
  CHECK(killed.wait() == 128 + SIGKILL);
  await_work(arena.follow(0, new_client("node")));
  CHECK(sixth.terms().size() == 1);
  REQUIRE(eventually([&] { return occurrences(read_file(log), "orphan") == 1; }));

  const auto text = read_file(log);
  std::vector<std::uint64_t> tokens;
  for (const auto line : leasehold::detail::split(std::string_view{text}.substr(0, text.rfind('\n')), '\n')) {
    tokens.push_back(std::stoull(std::string{line.substr(line.find(' ') + 1)}));
  }
  CHECK(std::ranges::is_sorted(tokens));
}

}  // namespace test
