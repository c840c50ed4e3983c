#include "catch.hpp"
#include "file_contest.hpp"
#include "nomad_cluster.hpp"
#include "recipe_stories.hpp"

#include <array>

namespace test {
namespace {

template <class SomeArena>
void check_every_story() {
  for (const auto story : std::array{check_slots, check_once, check_schedule, check_clients}) {
    SomeArena arena;
    story(arena);
  }
}

TEST_CASE("slots, keys, ticks and clients hold through kills and pauses on files", "[jobs-file]") {
  check_every_story<FileContest>();
}

TEST_CASE("slots, keys, ticks and clients hold through kills and partitions on Kubernetes", "[jobs-kubernetes]") {
  check_every_story<Contest>();
}

TEST_CASE("slots, keys, ticks and clients hold through kills and partitions on Nomad", "[jobs-nomad]") {
  check_every_story<NomadContest>();
}

TEST_CASE("the sidecar overlay applies, with the socket shared by its two containers", "[jobs-kubernetes]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Contest contest;
  const std::string overlay = LEASEHOLD_SOURCE "/examples/deploy/sidecar";
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  must_run({"kubectl", "apply", "-k", overlay}, environment);
  Json pod = leasehold::detail::parse_json(
      must_run({"kubectl", "get", "deployment", "billing", "-ojsonpath={.spec.template.spec}"}, environment));
  Json& sidecar = pod["initContainers"][0];
  CHECK(sidecar["restartPolicy"] == "Always");
  CHECK(sidecar["command"][1] == "elect");
  CHECK(sidecar["args"][0] == "--socket=" + pod["containers"][0]["command"].back().get<std::string>());
  CHECK(sidecar["volumeMounts"][0] == pod["containers"][0]["volumeMounts"][0]);
  must_run({"kubectl", "get", "configmap", pod["volumes"][1]["configMap"]["name"].get<std::string>()}, environment);
}

}  // namespace
}  // namespace test
