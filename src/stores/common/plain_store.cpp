#include "stores/common/plain_store.hpp"

#include "stores/common/names.hpp"
#include "support/answers.hpp"

namespace leasehold::detail {
namespace {

class PlainLock final : public Lock {
 public:
  PlainLock(std::shared_ptr<LeaseOperations> leases, std::string name)
      : leases_{std::move(leases)}, name_{std::move(name)} {}

  [[nodiscard]] Executor get_executor() const override { return leases_->executor(); }
  [[nodiscard]] std::string name() const override { return leases_->name_prefix() + name_; }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return leases_->clock(); }

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return leases_->read(name_, delivery, std::move(handler));
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return leases_->write(name_, record, delivery, std::move(handler));
  }

  Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return leases_->erase(name_, record, delivery, std::move(handler));
  }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return leases_->watch(name_, delivery, [handler = std::move(handler)](core::DirectoryEvent event) {
      if (auto* sighting = std::get_if<core::Sighting>(&event)) {
        handler(std::move(sighting->snapshot));
      } else if (auto* failure = std::get_if<core::Failure>(&event)) {
        handler(std::move(*failure));
      }
    });
  }

 private:
  std::shared_ptr<LeaseOperations> leases_;
  std::string name_;
};

class PlainDirectory final : public Directory {
 public:
  PlainDirectory(std::shared_ptr<LeaseOperations> leases, std::string name)
      : leases_{std::move(leases)}, name_{std::move(name)} {}

  [[nodiscard]] Executor get_executor() const override { return leases_->executor(); }
  [[nodiscard]] std::string name() const override { return leases_->name_prefix() + (name_.empty() ? "*" : name_); }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return leases_->clock(); }
  [[nodiscard]] bool is_whole_namespace() const override { return name_.empty(); }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return leases_->watch(name_, delivery, std::move(handler));
  }

  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override {
    return holds(lease) ? leases_->read(lease, delivery, std::move(handler))
                        : answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }

  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return holds(lease) ? leases_->erase(lease, record, delivery, std::move(handler))
                        : answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }

 private:
  [[nodiscard]] bool holds(const std::string& lease) const {
    return is_dns_name(lease) && (name_.empty() || lease == name_);
  }

  std::shared_ptr<LeaseOperations> leases_;
  std::string name_;
};

class PlainStore final : public Store {
 public:
  explicit PlainStore(std::shared_ptr<LeaseOperations> leases) : leases_{std::move(leases)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return leases_->executor(); }

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name) const override {
    check_lease_name(name);
    return std::make_unique<PlainLock>(leases_, name);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const std::string& name) const override {
    if (!name.empty()) {
      check_lease_name(name);
    }
    return std::make_unique<PlainDirectory>(leases_, name);
  }

 private:
  std::shared_ptr<LeaseOperations> leases_;
};

}  // namespace

std::shared_ptr<Store> make_plain_store(std::shared_ptr<LeaseOperations> operations) {
  return std::make_shared<PlainStore>(std::move(operations));
}

}  // namespace leasehold::detail
