#include "stores/kubernetes/lease/candidate_store.hpp"

#include <leasehold/core/text.hpp>

#include "stores/kubernetes/lease/discovery.hpp"
#include "stores/kubernetes/rest/collection.hpp"
#include "support/rfc3339.hpp"

#include <tuple>

namespace leasehold::detail {
namespace {

LeaseCandidate decode_candidate(const Json& object) {
  const Json& spec = member(object, "spec");
  const Json& preferred = member(spec, "preferredStrategies");
  const bool lists_strategies = preferred.is_array() && !preferred.empty() && preferred[0].is_string();
  return {.name = text_of(member(object, "metadata"), "name"),
          .lease_name = text_of(spec, "leaseName"),
          .binary_version = text_of(spec, "binaryVersion"),
          .emulation_version = text_of(spec, "emulationVersion"),
          .strategy = lists_strategies ? preferred[0].get<std::string>() : text_of(spec, "strategy"),
          .ping_time = parse_time(text_of(spec, "pingTime")),
          .renew_time = parse_time(text_of(spec, "renewTime"))};
}

std::string encode_candidate(const core::CandidateRecord& record, const LeaseCandidate& own,
                             const ObjectClient& object) {
  Json candidate = restore_object(record, object.version, object.expected);
  Json& spec = candidate["spec"];
  spec["leaseName"] = own.lease_name;
  spec["binaryVersion"] = own.binary_version;
  spec["emulationVersion"] = own.emulation_version;
  // It may have been read in another version, before the server was upgraded.
  const bool listed = object.version == "v1alpha1";
  spec.erase(listed ? "strategy" : "preferredStrategies");
  spec[listed ? "preferredStrategies" : "strategy"] = listed ? Json::array({own.strategy}) : Json(own.strategy);
  set_or_erase(spec, "pingTime", record.ping_time, format_time);
  set_or_erase(spec, "renewTime", record.renew_time, format_time);
  return to_text(candidate);
}

core::CandidateRecord record_of(const Json& object, const LeaseCandidate& own) {
  const auto stored = decode_candidate(object);
  if (stored.lease_name != own.lease_name) {
    throw Error{Errc::rejected, "the LeaseCandidate " + quote(own.name) + " stands for the Lease " +
                                    quote(stored.lease_name) +
                                    " already. Give this elector an identity of its own, or delete that candidate."};
  }
  const auto offer = [](const LeaseCandidate& each) {
    return std::tie(each.binary_version, each.emulation_version, each.strategy);
  };
  core::CandidateRecord record{.ping_time = stored.ping_time,
                               .renew_time = stored.renew_time,
                               .outdated = offer(stored) != offer(own),
                               .ranked_by_age = own.strategy == LeaseCandidate::oldest_emulation_version};
  keep_object(record, object);
  return record;
}

ObjectClient candidate_client(const ObjectClient& lease, std::string version, std::string name) {
  return {lease.api, std::move(version), lease.namespace_name, {"LeaseCandidate", std::move(name)}};
}

/// Runs discovery, and then the request that `next` makes of its result.
Operation after_discovery(const ObjectClient& lease, Discovery extent, const core::Delivery& delivery,
                          std::function<Operation(std::variant<std::string, core::Failure>)> next) {
  auto step = std::make_shared<Operation>();
  *step =
      discover_coordination(lease, extent, delivery, [weak = std::weak_ptr{step}, next = std::move(next)](auto result) {
        auto request = next(std::move(result));
        if (const auto wanted = weak.lock()) {
          *wanted = std::move(request);
        }
      });
  return Operation{[step] {}};
}

class KubernetesCandidateStore final : public CandidateStore {
 public:
  KubernetesCandidateStore(ObjectClient lease, LeaseCandidate own) : lease_{std::move(lease)}, own_{std::move(own)} {}

  [[nodiscard]] std::string advice_when_idle() const override {
    return "Check that every API server has --feature-gates=CoordinatedLeaderElection=true and a --runtime-config that "
           "enables LeaseCandidates, and that the candidates are registered and agree on a strategy that some "
           "controller implements.";
  }

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return send(delivery, std::move(handler), [delivery](const ObjectClient& object, JsonHandler answer) {
      return object.read(delivery, std::move(answer));
    });
  }

  Operation write(const core::CandidateRecord& record, const core::Delivery& delivery, Handler handler) override {
    return send(delivery, std::move(handler), [this, record, delivery](const ObjectClient& object, JsonHandler answer) {
      return object.write(encode_candidate(record, own_, object), delivery, std::move(answer));
    });
  }

  Operation erase(const core::Delivery& delivery, Handler handler) override {
    return send(delivery, std::move(handler), [delivery](const ObjectClient& object, JsonHandler answer) {
      return object.erase(delivery, std::move(answer));
    });
  }

  // A server that is upgraded or reconfigured ends its watches, so each new one looks again.
  Operation watch(const core::Delivery& delivery, Handler handler) override {
    version_.clear();
    return send(delivery, std::move(handler), [delivery](const ObjectClient& object, JsonHandler answer) {
      return object.watch(delivery, std::move(answer));
    });
  }

 private:
  using Request = std::function<Operation(const ObjectClient&, JsonHandler)>;

  Operation send(const core::Delivery& delivery, Handler handler, Request request) {
    if (!version_.empty()) {
      return send_now(std::move(handler), request);
    }
    return after_discovery(lease_, Discovery::with_gate, delivery,
                           [this, handler = std::move(handler), request = std::move(request)](auto result) {
                             auto* failure = std::get_if<core::Failure>(&result);
                             const auto refusal = failure != nullptr ? std::optional{*failure}
                                                                     : refusal_of(std::get<std::string>(result));
                             if (refusal) {
                               handler(*refusal);
                               return Operation{};
                             }
                             version_ = std::get<std::string>(result);
                             return send_now(handler, request);
                           });
  }

  Operation send_now(Handler handler, const Request& request) {
    const auto decode = [this](const ParsedObject& object) { return record_of(object.json, own_); };
    const auto on_reply = [this, handler = std::move(handler)](core::CandidateReply reply) {
      // Which is how a version that is no longer served answers.
      if (const auto* failure = std::get_if<core::Failure>(&reply);
          failure != nullptr && (failure->code == Errc::rejected || failure->code == Errc::bad_reply)) {
        version_.clear();
      }
      handler(std::move(reply));
    };
    return request(candidate_client(lease_, version_, own_.name), decoding<core::CandidateRecord>(decode, on_reply));
  }

  [[nodiscard]] std::optional<core::Failure> refusal_of(const std::string& version) const {
    if (own_.strategy == LeaseCandidate::oldest_emulation_version || !version.starts_with("v1alpha")) {
      return std::nullopt;
    }
    return core::Failure{Errc::coordination_unavailable,
                         "the strategy " + quote(own_.strategy) + " would crash an API server that offers only " +
                             version + ". Use OldestEmulationVersion, or Kubernetes 1.33 or later.",
                         std::chrono::minutes{1}, false};
  }

  ObjectClient lease_;
  LeaseCandidate own_;
  /// Empty until discovery has found it.
  std::string version_;
};

}  // namespace

std::unique_ptr<CandidateStore> make_candidate_store(ObjectClient lease, LeaseCandidate candidate) {
  return std::make_unique<KubernetesCandidateStore>(std::move(lease), std::move(candidate));
}

Operation list_candidates(const ObjectClient& leases, const core::Delivery& delivery,
                          LeaseDirectory::CandidatesHandler handler) {
  const auto on_event = [name = leases.expected.name, handler,
                         found = std::make_shared<std::vector<LeaseCandidate>>()](CollectionEvent event) {
    if (const auto* item = std::get_if<Item>(&event)) {
      auto candidate = decode_candidate(item->snapshot.record.value()->json);
      if (name.empty() || candidate.lease_name == name) {
        found->push_back(std::move(candidate));
      }
    } else if (auto* failure = std::get_if<core::Failure>(&event)) {
      handler(std::move(*failure));
    } else {
      handler(std::move(*found));
    }
  };
  const auto list = [leases, delivery, on_event, handler = std::move(handler)](auto result) {
    if (auto* failure = std::get_if<core::Failure>(&result)) {
      handler(std::move(*failure));
      return Operation{};
    }
    return list_collection({candidate_client(leases, std::get<std::string>(result), "")}, delivery, on_event);
  };
  return after_discovery(leases, Discovery::version_alone, delivery, list);
}

}  // namespace leasehold::detail
