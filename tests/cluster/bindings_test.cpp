#include "catch.hpp"
#include "contest.hpp"
#include "nomad_cluster.hpp"

#include <cstdlib>
#include <filesystem>

namespace test {
namespace {

TEST_CASE("the packaged library for C leads in a process that has BoringSSL", "[bindings]") {
  const auto triplet = replaced(must_run({"cc", "-dumpmachine"}), "\n", "");
  const std::string boringssl = "/usr/lib/" + triplet + "/android";
  if (!std::filesystem::exists(boringssl + "/libssl.so")) {
    skip("android-libboringssl-dev is not installed");
    return;
  }
  const Contest contest;
  const std::string source = LEASEHOLD_SOURCE;
  const auto program = contest.files() / "program";
  const auto folder = std::filesystem::path{LEASEHOLD_PACKAGED_C}.parent_path().string();
  must_run({"cc", source + "/tests/cluster/beside_boringssl.c", "-I" + source + "/include", boringssl + "/libssl.so",
            boringssl + "/libcrypto.so", LEASEHOLD_PACKAGED_C, "-Wl,-rpath," + boringssl + ":" + folder, "-o",
            program});
  const auto finished = run({program}, {"KUBECONFIG=" + contest.kubeconfig()});
  CHECK(finished.out + finished.err == "leading beside BoringSSL\n");
  CHECK(finished.code == 0);
  CHECK(contest.holder().empty());
}

TEST_CASE("a wheel in a fresh environment works on real servers", "[bindings]") {
  if (std::getenv("PYTHON_TOOLS") == nullptr) {
    skip("PYTHON_TOOLS is not set, as ./dev test does");
    return;
  }
  const Contest contest;
  Process tests{{LEASEHOLD_SOURCE "/tests/package/python.sh", LEASEHOLD_PACKAGED_C, LEASEHOLD_COMMAND,
                 "python/tests/test_servers.py"},
                NomadContest{}.environment() + Words{"KUBECONFIG=" + contest.kubeconfig()}};
  const bool ended = eventually([&] { return !tests.running(); }, std::chrono::seconds{600});
  INFO(tests.out() << tests.err());
  REQUIRE(ended);
  CHECK(tests.wait() == 0);
}

}  // namespace
}  // namespace test
