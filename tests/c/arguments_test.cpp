#include "basics.hpp"
#include "c_api.hpp"

#include <cmath>

namespace test {
namespace {

template <class Open, class... Own>
std::string refusal_of(Open open, const OptionWords& options, Own... own) {
  const CStore store;
  auto* recipe = reinterpret_cast<leasehold_recipe*>(store.get());
  auto said = outcome(open(store.get(), "x", own..., ended(options).data(), &recipe));
  CHECK(recipe == nullptr);
  return said;
}

std::string store_refusal(const char* kind, const OptionWords& options) {
  leasehold_store* store = nullptr;
  auto said = outcome(leasehold_store_open(kind, ended(options).data(), &store));
  leasehold_store_close(store);
  return said;
}

TEST_CASE("each null pointer gives an error that names its parameter") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {}};
  REQUIRE(elector.next() == "started");
  leasehold_store* no_store = nullptr;
  leasehold_recipe* recipe = nullptr;
  leasehold_event* event = nullptr;
  leasehold_term* term = nullptr;
  char* text = nullptr;
  std::uint32_t shard = 0;
  const std::vector<std::pair<std::string, leasehold_error*>> calls{
      {"kind", leasehold_store_open(nullptr, nullptr, &no_store)},
      {"store", leasehold_store_open("sandbox", nullptr, nullptr)},
      {"store", leasehold_sandbox_do(nullptr, "advance", "0", nullptr)},
      {"action", leasehold_sandbox_do(store.get(), nullptr, "0", nullptr)},
      {"store", leasehold_open_elector(nullptr, "x", nullptr, &recipe)},
      {"name", leasehold_open_observer(store.get(), nullptr, nullptr, &recipe)},
      {"recipe", leasehold_open_slots(store.get(), "x", 1, nullptr, nullptr)},
      {"name", leasehold_open_shards(store.get(), nullptr, 1, nullptr, &recipe)},
      {"key", leasehold_open_job(store.get(), "y", nullptr, nullptr, &recipe)},
      {"period", leasehold_open_schedule(store.get(), "y", nullptr, nullptr, &recipe)},
      {"recipe", leasehold_stop(nullptr)},
      {"recipe", leasehold_next_event(nullptr, 0, &event)},
      {"event", leasehold_next_event(elector.get(), 0, nullptr)},
      {"term", leasehold_term_arm_watchdog(nullptr, 1)},
      {"term", leasehold_term_keep(nullptr, &term)},
      {"kept", leasehold_term_keep(elector.term(), nullptr)},
      {"term", leasehold_term_let_go(nullptr)},
      {"term", leasehold_term_succeed(nullptr)},
      {"term", leasehold_term_fail(nullptr, "")},
      {"how", leasehold_term_fail(elector.term(), nullptr)},
      {"recipe", leasehold_step_down(nullptr, nullptr)},
      {"recipe", leasehold_withdraw(nullptr)},
      {"recipe", leasehold_rejoin(nullptr)},
      {"recipe", leasehold_set(nullptr, "value", "")},
      {"option", leasehold_set(elector.get(), nullptr, "")},
      {"value", leasehold_set(elector.get(), "value", nullptr)},
      {"recipe", leasehold_get(nullptr, "identity", &text)},
      {"what", leasehold_get(elector.get(), nullptr, &text)},
      {"text", leasehold_get(elector.get(), "identity", nullptr)},
      {"recipe", leasehold_holder(nullptr, 0, &text, nullptr)},
      {"key", leasehold_shard_for(nullptr, 1, 1, &shard)},
      {"shard", leasehold_shard_for("a", 1, 1, nullptr)}};
  for (const auto& [parameter, error] : calls) {
    CHECK_THAT(outcome(error), contains("invalid_options: a null pointer was given for `" + parameter + "`"));
  }

  CHECK(leasehold_fd(nullptr) == -1);
  CHECK(leasehold_term_valid(nullptr) == 0);
  CHECK(leasehold_term_stopping(nullptr) == 1);
  CHECK(leasehold_term_remaining(nullptr) == 0);
  CHECK(leasehold_term_token(nullptr) == 0);
  CHECK(std::string{leasehold_error_message(nullptr)}.empty());
  leasehold_close(nullptr);
  leasehold_store_close(nullptr);
  leasehold_event_free(nullptr);
  leasehold_term_free(nullptr);
  leasehold_text_free(nullptr);
  leasehold_error_free(nullptr);
}

TEST_CASE("a bad option of a recipe gives the cause and the cure") {
  const auto [options, expected] = GENERATE(table<OptionWords, std::string>(
      {{{"lease-duration", "1s"}, "an elector has no option \"lease-duration\". It takes: priority,"},
       {{"lease_duration", "15"}, "lease_duration is \"15\", which is not a duration. Give it a unit"},
       {{"lease_duration", "5s"}, "renew_deadline (10s) is not shorter than lease_duration (5s)"},
       {{"identity"}, "the option \"identity\" has no value"},
       {{"identity", ""}, "is not 1 to 253 printable"},
       {{"value", "a", "value", "b"}, "value is given twice"},
       {{"priority", "1x"}, "not a decimal number"},
       {{"priority", "-1"}, "is negative"},
       {{"start_withdrawn", "yes"}, "Choose from: false, true."},
       {{"after_loss", "exit"}, "Choose from: campaign_again, end_run."},
       {{"log", "file"}, "Choose from: stderr, events."},
       {{"hung_after", "0"}, "from 10ms to 24h"},
       {{"ride_out", "1s"}, "renew"},
       {{"peer_address", ":1"}, "Give ride_out too"}}));
  CHECK_THAT(refusal_of(leasehold_open_elector, options), contains(expected));
}

TEST_CASE("each recipe refuses what only others take") {
  CHECK_THAT(refusal_of(leasehold_open_observer, {"identity", "a"}), contains("an observer has no option"));
  CHECK_THAT(refusal_of(leasehold_open_slots, {"priority", "1"}, 2U), contains("has no option"));
  CHECK_THAT(refusal_of(leasehold_open_slots, {}, 0U), contains("from 1 to 64"));
  CHECK_THAT(refusal_of(leasehold_open_shards, {}, 0U), contains("count"));
  CHECK_THAT(refusal_of(leasehold_open_job, {"offset", "1s"}, "k"), contains("a job has no option"));
  CHECK_THAT(refusal_of(leasehold_open_job, {}, ""), contains("key has 0 bytes"));
  CHECK_THAT(refusal_of(leasehold_open_schedule, {"offset", "2h"}, "1h"), contains("just under its period"));

  const CStore store;
  const CRecipe observer{leasehold_open_observer, store, {}};
  const CRecipe shards{leasehold_open_shards, store, {}, 2U};
  CHECK_THAT(outcome(leasehold_withdraw(observer.get())), contains("an observer cannot withdraw"));
  CHECK_THAT(outcome(leasehold_set(observer.get(), "value", "a")), contains("an observer cannot"));
  CHECK_THAT(outcome(leasehold_step_down(shards.get(), nullptr)), contains("shards cannot step down"));
  CHECK_THAT(outcome(leasehold_holder(shards.get(), 2, nullptr, nullptr)), contains("from 0 to 1"));
  leasehold_event* event = nullptr;
  CHECK_THAT(outcome(leasehold_next_event(shards.get(), NAN, &event)), contains("not a number"));
}

TEST_CASE("a bad store gives the cause and the cure, and never a credential") {
  const Scratch files;
  const Variable kubeconfig{"KUBECONFIG", files.write("config", "")};
  const Variable pod{"KUBERNETES_SERVICE_HOST", std::nullopt};
  CHECK_THAT(store_refusal("etcd", {}), contains("Choose from: kubernetes, nomad, file, sandbox."));
  CHECK_THAT(store_refusal("file", {}), contains("needs the option directory"));
  CHECK_THAT(store_refusal("kubernetes", {}), contains("invalid_config: "));
  CHECK_THAT(store_refusal("kubernetes", {"kube_config", "a"}), contains("no option \"kube_config\""));
  CHECK_THAT(store_refusal("kubernetes", {"server", "https://127.0.0.1:1", "context", "a"}),
             contains("no kubeconfig is read"));
  CHECK_THAT(store_refusal("kubernetes", {"label", "app"}), contains("KEY=VALUE"));
  CHECK_THAT(store_refusal("kubernetes", {"binary_version", "one"}), contains("version"));
  CHECK_THAT(store_refusal("nomad", {"region", "token", "s3cret"}), !contains("s3cret"));
  CHECK_THAT(store_refusal("nomad", {"token=secret", ""}), !contains("secret"));
  CHECK_THAT(outcome(leasehold_sandbox_do(CStore{"file", {"directory", (files / "a").c_str()}}.get(), "advance", "0",
                                          nullptr)),
             contains("not a sandbox"));
}

}  // namespace
}  // namespace test
