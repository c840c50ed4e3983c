#include "stores/kubernetes/lease/discovery.hpp"

#include <leasehold/kubernetes/lease_candidate.hpp>

#include "stores/kubernetes/lease/leases.hpp"

namespace leasehold::detail {
namespace {

/// It takes a restart of the server to change the answer.
constexpr std::chrono::seconds ask_again_after{15};

core::Failure unavailable(const std::string& diagnostic) {
  return {Errc::coordination_unavailable, diagnostic, ask_again_after, false};
}

core::Failure api_absent() {
  return unavailable(
      "the API server does not serve LeaseCandidates, so it holds no coordinated election. That takes "
      "Kubernetes 1.31 or later, with --feature-gates=CoordinatedLeaderElection=true and "
      "--runtime-config=coordination.k8s.io/v1beta1=true "
      "(v1alpha2 on 1.32, v1alpha1 on 1.31).");
}

bool keeps_both_fields(const Json& spec) { return spec.contains("strategy") && spec.contains("preferredHolder"); }

class CoordinationCheck {
 public:
  CoordinationCheck(ObjectClient lease, Discovery extent, core::Delivery delivery, DiscoveryHandler handler)
      : lease_{std::move(lease)}, extent_{extent}, delivery_{delivery}, handler_{std::move(handler)} {}

  void start() { ask("", "APIGroup", &CoordinationCheck::choose_version); }

 private:
  void ask(const std::string& path, const std::string& kind, void (CoordinationCheck::*next)(const Json&)) {
    const auto on_reply = [this, kind, next](JsonReply reply) {
      if (auto* failure = std::get_if<core::Failure>(&reply)) {
        finish(std::move(*failure));
      } else if (const Json& answer = std::get<JsonSnapshot>(reply).record.value()->json;
                 text_of(answer, "kind") == kind) {
        (this->*next)(answer);
      } else {
        finish(failure_of(Error{Errc::bad_reply, "JSON that is not an " + kind}));
      }
    };
    step_ = get_json(*lease_.api, "/apis/coordination.k8s.io" + path, {"get", "API versions"}, delivery_, on_reply);
    delivery_.fresh_connection = false;
  }

  /// Every server has v1, for Leases, so only its resources tell whether LeaseCandidates have reached it.
  void choose_version(const Json& group) {
    for (const char* version : {"v1alpha1", "v1alpha2", "v1beta1", "v1"}) {
      if (has_item(member(group, "versions"), "version", version)) {
        untried_.emplace_back(version);
      }
    }
    try_newest_version();
  }

  void try_newest_version() {
    if (untried_.empty()) {
      finish(api_absent());
      return;
    }
    version_ = std::move(untried_.back());
    untried_.pop_back();
    ask("/" + version_, "APIResourceList", &CoordinationCheck::check_resources);
  }

  void check_resources(const Json& list) {
    if (!has_item(member(list, "resources"), "name", "leasecandidates")) {
      try_newest_version();
    } else if (extent_ == Discovery::with_gate) {
      read_lease();
    } else {
      finish(version_);
    }
  }

  // Whatever keeps the dry run from telling counts for the gate being on: the election's own requests report it.
  void read_lease() {
    step_ = lease_.read(delivery_, as_lease([this](const core::Reply& reply) {
                          if (const auto* snapshot = std::get_if<core::Snapshot>(&reply)) {
                            rehearse(snapshot->record.value_or(core::Record{}));
                          } else {
                            finish(version_);
                          }
                        }));
  }

  // With the gate off, the server drops each of these fields unless the stored Lease has it already.
  void rehearse(core::Record record) {
    record.spec.preferred_holder = "dry-run";
    record.spec.strategy = record.spec.strategy.value_or(LeaseCandidate::oldest_emulation_version);
    step_ = lease_.rehearse(encode_lease(record, lease_.expected.name), delivery_, [this](const JsonReply& reply) {
      const auto* snapshot = std::get_if<JsonSnapshot>(&reply);
      if (snapshot == nullptr && std::get<core::Failure>(reply).code == Errc::conflict && --tries_left_ > 0) {
        read_lease();
      } else if (snapshot != nullptr && !keeps_both_fields(member(snapshot->record.value()->json, "spec"))) {
        finish(unavailable("the API server serves LeaseCandidates (" + version_ +
                           "), but runs no election, since its feature gate is off. Start it with "
                           "--feature-gates=CoordinatedLeaderElection=true beside its --runtime-config."));
      } else {
        finish(version_);
      }
    });
  }

  void finish(std::variant<std::string, core::Failure> result) { std::exchange(handler_, nullptr)(std::move(result)); }

  ObjectClient lease_;
  Discovery extent_;
  core::Delivery delivery_;
  DiscoveryHandler handler_;
  std::vector<std::string> untried_;
  std::string version_;
  int tries_left_ = 3;
  Operation step_;
};

}  // namespace

Operation discover_coordination(const ObjectClient& lease, Discovery extent, const core::Delivery& delivery,
                                DiscoveryHandler handler) {
  return start_job<CoordinationCheck>(lease, extent, delivery, std::move(handler));
}

}  // namespace leasehold::detail
