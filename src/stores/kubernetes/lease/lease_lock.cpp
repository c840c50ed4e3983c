#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>

#include "stores/kubernetes/lease/candidate_store.hpp"
#include "stores/kubernetes/lease/events.hpp"
#include "stores/kubernetes/lease/lease_codec.hpp"
#include "stores/kubernetes/lease/leases.hpp"
#include "stores/kubernetes/rest/object_client.hpp"
#include "stores/kubernetes/rest/object_names.hpp"
#include "support/answers.hpp"
#include "support/logging.hpp"

#include <algorithm>
#include <utility>

namespace leasehold {
namespace {

using detail::as_lease;

/// Thousands of Locks with nothing special about them share one copy.
std::shared_ptr<const LeaseOptions> shared(LeaseOptions options) {
  static const auto& usual = *new auto{std::make_shared<const LeaseOptions>()};
  options.namespace_name.clear();
  return options == *usual ? usual : std::make_shared<const LeaseOptions>(std::move(options));
}

void fill_in(std::string& field, const std::string& value, const std::string& field_name, const std::string& source) {
  if (!field.empty() && field != value) {
    throw Error{Errc::invalid_options, "the candidate's " + field_name + ", " + quote(field) + ", is not " + source +
                                           ", " + quote(value) + ". Leave it empty."};
  }
  field = value;
}

}  // namespace

LeaseLock::LeaseLock(const Client& client, std::string name, LeaseOptions options) {
  validate_name(name);
  validate(options.metadata);
  if (options.candidate) {
    validate(*options.candidate);
    fill_in(options.candidate->lease_name, name, "lease_name", "the Lease's name");
  }
  lease_ = std::make_shared<detail::ObjectClient>(detail::leases_of(client, options.namespace_name, std::move(name)));
  const auto& owners = options.metadata.owners;
  const auto is_short_lived = [](const OwnerReference& owner) {
    return owner.kind == "Pod" || owner.kind == "ReplicaSet";
  };
  if (!owners.empty() && std::ranges::all_of(owners, is_short_lived)) {
    detail::log(lease_->api->logger(), LogLevel::warning,
                "the Lease's owner is a " + owners.front().kind +
                    ". Each holder adds its own, but whenever the owners are all gone Kubernetes deletes the Lease, "
                    "which ends any term and leaves nobody leading for a lease duration. Name the Deployment or the "
                    "StatefulSet, or no owner.",
                {{"lease", LeaseLock::name()}});
  }
  events_ = options.record_events ? std::make_shared<detail::EventRecorder>(*lease_) : nullptr;
  options_ = shared(std::move(options));
}

void LeaseLock::validate_name(std::string_view name) { detail::check_lease_name(name); }

boost::asio::any_io_executor LeaseLock::get_executor() const { return lease_->api->executor(); }

std::shared_ptr<Clock> LeaseLock::clock() const { return lease_->api->clock(); }

std::string LeaseLock::name() const { return lease_->namespace_name + "/" + lease_->expected.name; }

Operation LeaseLock::read(const core::Delivery& delivery, Handler handler) {
  return lease_->read(delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::write(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  const bool creates = record.uid.empty();
  if (creates && !options_->create) {
    const core::Failure refusal{.code = Errc::rejected,
                                .diagnostic =
                                    "the Lease does not exist, and this elector is set never to create it. "
                                    "Apply its manifest, and the election will begin.",
                                .maybe_applied = false};
    return detail::answer_soon(get_executor(), std::move(handler), refusal);
  }
  if (!creates && !options_->metadata.owners.empty()) {
    return write_adding_owners(record, delivery, std::move(handler));
  }
  return lease_->write(detail::encode_lease(record, lease_->expected.name, options_->metadata,
                                            creates ? detail::Overwrite::yes : detail::Overwrite::no),
                       delivery, as_lease(std::move(handler)));
}

// Under the OwnerReferencesPermissionEnforcement plugin a change of owners needs `delete`, which an election does not.
Operation LeaseLock::write_adding_owners(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  const auto encode = [&](const Metadata& metadata) {
    return detail::encode_lease(record, lease_->expected.name, metadata, detail::Overwrite::no);
  };
  const auto plain = encode({options_->metadata.labels, options_->metadata.annotations});
  const auto owned = may_add_owners_ ? encode(options_->metadata) : plain;
  if (owned == plain) {
    return lease_->write(plain, delivery, as_lease(std::move(handler)));
  }
  const auto on_second_reply = [this, handler](core::Reply reply) {
    if (std::holds_alternative<core::Snapshot>(reply) && std::exchange(may_add_owners_, false)) {
      detail::log(lease_->api->logger(), LogLevel::warning,
                  "the server forbids adding this replica's owner to the Lease, so it keeps the owners that it has. "
                  "Give every replica the same owner, or allow `delete` on the Lease.",
                  {{"lease", name()}});
    }
    handler(std::move(reply));
  };
  const auto retry = std::make_shared<Operation>();
  const auto on_reply = [=, this, &retry = *retry, handler = std::move(handler)](core::Reply reply) {
    if (const auto* failure = std::get_if<core::Failure>(&reply);
        failure != nullptr && failure->code == Errc::forbidden) {
      retry = lease_->write(plain, delivery, as_lease(on_second_reply));
    } else {
      handler(std::move(reply));
    }
  };
  return detail::holding(retry, lease_->write(owned, delivery, as_lease(on_reply)));
}

Operation LeaseLock::watch(const core::Delivery& delivery, Handler handler) {
  return lease_->watch(delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::erase(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  return lease_->erase(record, delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::keep_ready() { return lease_->api->keep_ready(); }

std::string LeaseLock::local_address() const { return lease_->api->local_address(); }

void LeaseLock::note_term_start(const std::string& identity, const std::optional<core::Record>& lease) {
  if (events_) {
    events_->record(lease, detail::EventType::normal, identity + " became leader");
  }
}

void LeaseLock::note_term_end(const std::string& identity, const TermEnd& end,
                              const std::optional<core::Record>& lease) {
  if (events_) {
    events_->record(lease, is_routine(end) ? detail::EventType::normal : detail::EventType::warning,
                    identity + " stopped leading" + (end.cause == Cause::stopped ? "" : ": " + to_string(end)));
  }
}

std::unique_ptr<CandidateStore> LeaseLock::make_candidate_store(const std::string& identity) const {
  if (!options_->candidate) {
    return nullptr;
  }
  LeaseCandidate candidate = *options_->candidate;
  detail::check_candidate_name(identity);
  fill_in(candidate.name, identity, "name", "the elector's identity");
  if (candidate.emulation_version.empty()) {
    candidate.emulation_version = candidate.binary_version;
  }
  return detail::make_candidate_store(*lease_, std::move(candidate));
}

LockSource lease(std::string name, LeaseOptions options) {
  LeaseLock::validate_name(name);
  return lease(load_config(), std::move(name), std::move(options));
}

LockSource lease(Config config, std::string name, LeaseOptions options) {
  return
      [config = std::move(config), name = std::move(name), options = std::move(options)](const LockContext& context) {
        return std::make_unique<LeaseLock>(Client{context.executor, config, context.logger}, name, options);
      };
}

}  // namespace leasehold
