#include <leasehold/kubernetes/heartbeat.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>
#include <leasehold/kubernetes/store.hpp>
#include <leasehold/store.hpp>

#include "stores/common/forwarding_lock.hpp"
#include "stores/kubernetes/lease/leases.hpp"

namespace leasehold {
namespace {

/// A Lease that belongs to one process, whose metadata therefore replaces what the Lease has.
class OwnLeaseLock final : public detail::ForwardingLock {
 public:
  OwnLeaseLock(const Client& client, const std::string& namespace_name, std::string name, Metadata metadata)
      : ForwardingLock{std::make_unique<LeaseLock>(client, name, LeaseOptions{namespace_name})},
        lease_{detail::leases_of(client, namespace_name, std::move(name))},
        metadata_{std::move(metadata)} {
    validate(metadata_);
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return lease_.write(detail::encode_lease(record, lease_.expected.name, metadata_), delivery,
                        detail::as_lease(std::move(handler)));
  }

 private:
  detail::ObjectClient lease_;
  Metadata metadata_;
};

class KubernetesStore final : public Store {
 public:
  KubernetesStore(Client client, LeaseOptions options) : client_{std::move(client)}, options_{std::move(options)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return client_.get_executor(); }

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name) const override {
    return std::make_unique<LeaseLock>(client_, name, options_);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const std::string& name) const override {
    return std::make_unique<LeaseDirectory>(client_, LeaseSelector{{}, options_.namespace_name, name});
  }

  [[nodiscard]] std::unique_ptr<Lock> labelled_lock(const std::string& name, const Labels& labels) const override {
    Metadata metadata = options_.metadata;
    for (const auto& [key, value] : labels) {
      metadata.labels[key] = value;
    }
    return std::make_unique<OwnLeaseLock>(client_, options_.namespace_name, name, std::move(metadata));
  }

  [[nodiscard]] std::unique_ptr<Directory> select(const std::string& selector) const override {
    return std::make_unique<LeaseDirectory>(client_, LeaseSelector{selector, options_.namespace_name});
  }

 private:
  Client client_;
  LeaseOptions options_;
};

}  // namespace

StoreSource kubernetes_store(Config config, LeaseOptions options) {
  return StoreSource{[config = std::move(config), options = std::move(options)](const LockContext& context) {
    return std::make_shared<KubernetesStore>(Client{context.executor, config, context.logger}, options);
  }};
}

Heartbeat::Heartbeat(const Client& client, std::string name, HeartbeatCallbacks callbacks,
                     const HeartbeatOptions& options)
    : Heartbeat{LeaseLock{client, std::move(name)}, std::move(callbacks), options} {}

}  // namespace leasehold
