#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>

#include "kubernetes/candidate_store.hpp"
#include "kubernetes/lease_codec.hpp"
#include "kubernetes/names.hpp"
#include "kubernetes/object_client.hpp"

#include <utility>

namespace leasehold {
namespace {

detail::JsonHandler as_lease(Lock::Handler handler) {
  return detail::decoding<core::Record>(detail::decode_lease, std::move(handler));
}

void fill_in(std::string& field, const std::string& value, const std::string& field_name, const std::string& source) {
  if (!field.empty() && field != value) {
    throw Error{Errc::invalid_options, "the candidate's " + field_name + ", " + quote(field) + ", is not " + source +
                                           ", " + quote(value) + ". Leave it empty."};
  }
  field = value;
}

}  // namespace

LeaseLock::LeaseLock(const Client& client, std::string name, LeaseOptions options)
    : candidate_{std::move(options.candidate)} {
  auto namespace_name = options.namespace_name.empty() ? client.namespace_name() : options.namespace_name;
  validate_name(name);
  detail::check_namespace_name(namespace_name);
  if (candidate_) {
    validate(*candidate_);
    fill_in(candidate_->lease_name, name, "lease_name", "the Lease's name");
  }
  lease_ = std::make_shared<detail::ObjectClient>(
      detail::ObjectClient{detail::Api::of(client), "v1", std::move(namespace_name), {"Lease", std::move(name)}});
}

void LeaseLock::validate_name(std::string_view name) { detail::check_lease_name(name); }

boost::asio::any_io_executor LeaseLock::get_executor() const { return lease_->api->executor(); }

std::string LeaseLock::name() const { return lease_->namespace_name + "/" + lease_->expected.name; }

Operation LeaseLock::read(const core::Delivery& delivery, Handler handler) {
  return lease_->read(delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::write(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  return lease_->write(detail::encode_lease(record, lease_->expected.name), delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::watch(const core::Delivery& delivery, Handler handler) {
  return lease_->watch(delivery, as_lease(std::move(handler)));
}

Operation LeaseLock::keep_ready() { return lease_->api->keep_ready(); }

std::unique_ptr<CandidateStore> LeaseLock::make_candidate_store(const std::string& identity) const {
  if (!candidate_) {
    return nullptr;
  }
  LeaseCandidate candidate = *candidate_;
  detail::check_candidate_name(identity);
  fill_in(candidate.name, identity, "name", "the elector's identity");
  if (candidate.emulation_version.empty()) {
    candidate.emulation_version = candidate.binary_version;
  }
  return detail::make_candidate_store(*lease_, std::move(candidate));
}

Operation LeaseLock::list_candidates(const core::Delivery& delivery, CandidatesHandler handler) {
  return detail::list_candidates(*lease_, delivery, std::move(handler));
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
