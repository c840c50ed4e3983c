#include <leasehold/version.hpp>

#include "catch.hpp"
#include "process.hpp"

#include <algorithm>

namespace test {
namespace {

/// No case may reach a developer's own Nomad.
const Words no_nomad{"NOMAD_ADDR=unix:///nonexistent/api.sock"};

Finished leasehold(const Words& words) { return run(Words{LEASEHOLD_COMMAND} + words, no_nomad); }

TEST_CASE("the command has help and a version") {
  CHECK(leasehold({"--version"}).out == "leasehold " LEASEHOLD_VERSION "\n");
  CHECK_THAT(leasehold({"--help"}).out, contains("elect"));
  const auto help = leasehold({"elect", "--help"});
  CHECK(help.code == 0);
  CHECK_THAT(help.out, contains("--lease-duration") && contains("15s") && contains("Timings:"));
  CHECK_THAT(leasehold({"run", "--help"}).out,
             contains("The command:") && !contains("elect takes") && !contains("Repeat it"));
}

TEST_CASE("bad usage exits 2, with the cause and the cure, before any cluster is looked for") {
  const auto refusal = [](const Words& words) {
    const auto finished = leasehold(words);
    CHECK(finished.code == 2);
    CHECK(finished.out.empty());
    return finished.err;
  };
  CHECK_THAT(refusal({}), contains("Usage"));
  CHECK_THAT(refusal({"elcet"}), contains("elcet"));
  CHECK_THAT(refusal({"elect"}), contains("--name is required"));
  CHECK_THAT(refusal({"elect", "--name", "My_Lease"}), contains("not a valid Lease name. Use"));
  CHECK_THAT(refusal({"elect", "--name=x", "--id", ""}), contains("identity"));
  CHECK_THAT(refusal({"elect", "--name=x", "--retry-period=2"}), contains("Give it a unit"));
  CHECK_THAT(refusal({"elect", "--name=x", "--renew-deadline", "1m30s"}),
             contains("--renew-deadline (1m30s) is not shorter") && contains("or raise --lease-duration;"));
  CHECK_THAT(refusal({"run", "--name=x", "--retry-period=0", "--", "true"}), contains("--retry-period (0s) is under"));
  CHECK_THAT(refusal({"members", "-l", "a=b", "--lease-duration=25h"}), contains("--lease-duration (25h0m0s) is over"));
  CHECK_THAT(refusal({"elect", "--name=x", "--output=yaml"}), contains("not one of text|json"));
  CHECK_THAT(refusal({"elect", "--name=x", "--priority=-1"}), contains("is negative"));
  CHECK_THAT(refusal({"elect", "--name=x", "--id=", "--priority=5"}), contains("the identity \"\" is not"));
  CHECK_THAT(refusal({"elect", "--name=x", "--value", "--namespace=prod"}), contains("--value has no value"));
  CHECK_THAT(refusal({"elect", "--name=x", "--value", "-n", "prod"}), contains("--value has no value"));
  for (const std::string number : {"", "0x10", "1e3", "1.5", "2147483648"}) {
    CHECK_THAT(refusal({"elect", "--priority=" + number, "--name=x"}), contains("is not a decimal number"));
  }
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated"}), contains("requires --binary-version"));
  CHECK_THAT(refusal({"elect", "--name=x", "--binary-version=1.2.0"}), contains("requires --coordinated"));
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated", "--binary-version=v1.2"}), contains("such as 1.2.0"));
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated", "--binary-version=1.2.0", "--id=a b"}),
             contains("cannot name"));
  CHECK_THAT(refusal({"step-down", "--name=x", "--timeout=0"}), contains("above zero"));
  CHECK_THAT(refusal({"elect", "--name=x", "--name=x"}), contains("given twice"));
  CHECK_THAT(refusal({"elect", "--name=x", "y"}), contains("not expected: y"));
  CHECK_THAT(refusal({"elect", "--name=x", "--listen=9090"}), contains("Write :9090"));
  CHECK_THAT(refusal({"run", "--name=x"}), contains("no command to run"));
  CHECK_THAT(refusal({"run", "--name=x", "true"}), contains("Put -- before"));
  CHECK_THAT(refusal({"run", "--name=x", "--name=y", "--", "true"}), contains("one --name"));
  CHECK_THAT(refusal({"members", "--selector=a b"}), contains("not a label selector"));
  CHECK_THAT(refusal({"members", "--selector=a!=b", "--join"}), contains("Use only KEY=VALUE"));
  CHECK_THAT(refusal({"elect", "--backend=nomad", "--name=a/b"}), contains("not a valid Lease name on Nomad"));
  CHECK_THAT(refusal({"elect", "--backend=file", "--name=x", "--directory="}), contains("Add --directory DIR"));
  CHECK_THAT(refusal({"elect", "--name=x", "--directory=/tmp"}), contains("add --backend file"));
  CHECK_THAT(refusal({"status", "--backend=file", "--directory=/tmp", "-n", "a"}), contains("has no namespaces"));
  for (const Words& words : {Words{"elect", "--name=x", "--events"},
                             {"elect", "--name=x", "--no-create"},
                             {"elect", "--name=x", "--binary-version=1.0.0", "--coordinated"},
                             {"status", "--context", "c"}}) {
    const auto said = refusal(words + Words{"--backend=nomad"});
    CHECK(std::ranges::any_of(
        words, [&](const auto& word) { return said.starts_with("leasehold: " + word + " is only for Kubernetes"); }));
  }
}

TEST_CASE("a bad setting of Nomad's exits 1, and is named") {
  const Scratch files;
  const auto refusal = [](const std::string& setting) {
    const auto finished = run({LEASEHOLD_COMMAND, "status", "--backend=nomad"}, no_nomad + Words{setting});
    CHECK(finished.code == 1);
    return finished.err;
  };
  CHECK_THAT(refusal("NOMAD_ADDR=nowhere"), contains("NOMAD_ADDR must begin with"));
  CHECK_THAT(refusal("NOMAD_ADDR=unix://api.sock"), contains("not an absolute path"));
  CHECK_THAT(refusal("NOMAD_NAMESPACE=*"), contains("not a Nomad namespace"));
  CHECK_THAT(refusal("NOMAD_TOKEN=a\nsecret"), contains("control character") && !contains("secret"));
  CHECK_THAT(refusal("NOMAD_SKIP_VERIFY=maybe"), contains("true or false"));
  CHECK_THAT(refusal("NOMAD_CLIENT_CERT=" + files / "cert"), contains("Set both"));
  CHECK_THAT(refusal("NOMAD_CACERT=" + files.write("ca", "text")),
             contains("NOMAD_CACERT") && contains("no certificate"));
  CHECK_THAT(refusal("NOMAD_CAPATH=" + files / "."), contains("NOMAD_CAPATH holds no certificate"));
  const Words in_task{"NOMAD_ADDR=", "NOMAD_UNIX_ADDR=unix:///nonexistent/api.sock",
                      "NOMAD_SECRETS_DIR=" + files / "."};
  CHECK_THAT(run({LEASEHOLD_COMMAND, "status", "--backend=nomad"}, in_task).err, contains("identity { file = true }"));
}

TEST_CASE("a kubeconfig of countless tiny items is refused") {
  const Scratch files;
  using Shape = std::array<std::string, 3>;
  const auto [head, item, tail] = GENERATE(Shape{"x: [", "a,", "]"}, Shape{"x:\n", "- a\n", ""}, Shape{"{", "a,", "}"},
                                           Shape{"[", "[],", "]"}, Shape{"", "a:\n", ""}, Shape{"[", ":,", "]"});
  const std::size_t count = 1'000'000;
  std::string text = head;
  for (std::size_t index = 0; index < count; ++index) {
    text += item;
  }
  Process process{{LEASEHOLD_COMMAND, "status", "--kubeconfig", files.write("config", text + tail)}};
  CHECK(process.wait() == 1);
  CHECK_THAT(process.err(), contains("over the limit of 200000"));
}

TEST_CASE("an unreadable kubeconfig exits 1, with one message") {
  const Scratch files;
  const auto finished = leasehold({"elect", "--name=x", "--kubeconfig", files / "missing"});
  CHECK(finished.code == 1);
  CHECK_THAT(finished.err, contains(files / "missing") && contains("Check the path"));
  CHECK(occurrences(finished.err, "\n") == 1);
}

}  // namespace
}  // namespace test
