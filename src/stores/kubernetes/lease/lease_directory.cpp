#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>

#include "stores/common/label_selector.hpp"
#include "stores/kubernetes/lease/candidate_store.hpp"
#include "stores/kubernetes/lease/leases.hpp"
#include "stores/kubernetes/rest/collection.hpp"
#include "support/answers.hpp"

#include <algorithm>

namespace leasehold {

LeaseDirectory::LeaseDirectory(const Client& client, const LeaseSelector& selector) {
  validate_labels(selector.labels);
  if (!selector.name.empty()) {
    detail::check_lease_name(selector.name);
  }
  detail::Collection leases{detail::leases_of(client, selector.namespace_name, selector.name), selector.labels};
  if (selector.all_namespaces) {
    leases.objects.namespace_name.clear();
  }
  leases_ = std::make_shared<detail::Collection>(std::move(leases));
}

void LeaseDirectory::validate_labels(std::string_view labels) {
  [[maybe_unused]] const detail::LabelSelector checked{labels};
}

boost::asio::any_io_executor LeaseDirectory::get_executor() const { return leases_->objects.api->executor(); }

std::string LeaseDirectory::name() const {
  const auto& [objects, labels] = *leases_;
  return (objects.namespace_name.empty() ? "*" : objects.namespace_name) + "/" +
         (objects.expected.name.empty() ? "[" + labels + "]" : objects.expected.name);
}

Operation LeaseDirectory::watch(const core::Delivery& delivery, Handler handler) {
  const auto on_event = [handler = std::move(handler),
                         failed = std::make_shared<bool>()](detail::CollectionEvent event) {
    core::DirectoryEvent decoded = core::Listed{};
    auto* item = std::get_if<detail::Item>(&event);
    try {
      if (item != nullptr) {
        auto& [object, version, consecutive] = item->snapshot;
        decoded = core::Sighting{
            item->name,
            {object ? std::optional{detail::decode_lease((*object)->json)} : std::nullopt, version, consecutive}};
      } else if (auto* failure = std::get_if<core::Failure>(&event)) {
        decoded = std::move(*failure);
      }
    } catch (const Error& refusal) {
      auto failure = detail::failure_of(refusal);
      failure.diagnostic = "for the Lease " + quote(item->name) + ", " + failure.diagnostic;
      decoded = std::move(failure);
    }
    if (!std::exchange(*failed, *failed || std::holds_alternative<core::Failure>(decoded))) {
      handler(std::move(decoded));
    }
  };
  return detail::watch_collection(*leases_, delivery, on_event);
}

Operation LeaseDirectory::read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) {
  if (!holds(lease)) {
    return detail::answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }
  return detail::list_one(just(lease), delivery, detail::as_lease(std::move(handler)));
}

Operation LeaseDirectory::erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                                Lock::Handler handler) {
  if (!holds(lease)) {
    return detail::answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }
  return just(lease).objects.erase(record, delivery, detail::as_lease(std::move(handler)));
}

Operation LeaseDirectory::keep_ready() { return leases_->objects.api->keep_ready(); }

Operation LeaseDirectory::list_candidates(const core::Delivery& delivery, CandidatesHandler handler) {
  return detail::list_candidates(leases_->objects, delivery, std::move(handler));
}

bool LeaseDirectory::is_whole_namespace() const {
  return leases_->label_selector.empty() && leases_->objects.expected.name.empty();
}

bool LeaseDirectory::holds(const std::string& lease) const {
  const auto& only = leases_->objects.expected.name;
  return !leases_->objects.namespace_name.empty() && detail::is_dns_name(lease) && (only.empty() || lease == only);
}

detail::Collection LeaseDirectory::just(const std::string& lease) const {
  detail::Collection one = *leases_;
  one.objects.expected.name = lease;
  one.objects.sender = 0;
  return one;
}

}  // namespace leasehold
