#include <leasehold/version.hpp>

#include "catch.hpp"
#include "process.hpp"

namespace test {
namespace {

Finished leasehold(const Words& words) { return run(Words{LEASEHOLD_COMMAND} + words); }

TEST_CASE("the command has help and a version") {
  CHECK(leasehold({"--version"}).out == "leasehold " LEASEHOLD_VERSION "\n");
  CHECK_THAT(leasehold({"--help"}).out, contains("elect"));
  const auto help = leasehold({"elect", "--help"});
  CHECK(help.code == 0);
  CHECK_THAT(help.out, contains("--lease-duration") && contains("15s"));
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
             contains("renew_deadline (1m30s) is not shorter"));
  CHECK_THAT(refusal({"elect", "--name=x", "--output=yaml"}), contains("not one of text|json"));
  CHECK_THAT(refusal({"elect", "--name=x", "--priority=-1"}), contains("is negative"));
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated"}), contains("requires --binary-version"));
  CHECK_THAT(refusal({"elect", "--name=x", "--binary-version=1.2.0"}), contains("requires --coordinated"));
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated", "--binary-version=v1.2"}), contains("such as 1.2.0"));
  CHECK_THAT(refusal({"elect", "--name=x", "--coordinated", "--binary-version=1.2.0", "--id=a b"}),
             contains("cannot name"));
  CHECK_THAT(refusal({"step-down", "--name=x", "--timeout=0"}), contains("above zero"));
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
