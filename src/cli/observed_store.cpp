#include "cli/observed_store.hpp"

#include "stores/common/forwarding_lock.hpp"

#include <utility>

namespace leasehold::cli {
namespace {

class ObservedLock final : public detail::ForwardingLock {
 public:
  ObservedLock(std::unique_ptr<Lock> inner, std::string name, LeaseHooks hooks)
      : ForwardingLock{std::move(inner)}, name_{std::move(name)}, hooks_{std::move(hooks)} {}

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return ForwardingLock::read(delivery, observing(noting_failure(std::move(handler))));
  }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return ForwardingLock::watch(delivery, observing(std::move(handler)));
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    core::Record amended = record;
    if (hooks_.allow_write && !hooks_.allow_write(name_, amended)) {
      return clock()->alarm(get_executor(), clock()->elapsed(), [handler = std::move(handler)] {
        handler(core::Failure{.code = Errc::conflict, .maybe_applied = false});
      });
    }
    return ForwardingLock::write(amended, delivery, observing(noting_failure(std::move(handler))));
  }

 private:
  Handler observing(Handler handler) {
    return [this, handler = std::move(handler)](core::Reply reply) {
      if (const auto* snapshot = std::get_if<core::Snapshot>(&reply); snapshot != nullptr && hooks_.on_record) {
        hooks_.on_record(name_, snapshot->record);
      }
      handler(std::move(reply));
    };
  }

  Handler noting_failure(Handler handler) {
    return [this, handler = std::move(handler)](core::Reply reply) {
      if (const auto* failure = std::get_if<core::Failure>(&reply); failure != nullptr && hooks_.on_failure) {
        hooks_.on_failure(*failure);
      }
      handler(std::move(reply));
    };
  }

  std::string name_;
  LeaseHooks hooks_;
};

class ObservedStore final : public Store {
 public:
  ObservedStore(std::shared_ptr<Store> inner, LeaseHooks hooks) : inner_{std::move(inner)}, hooks_{std::move(hooks)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return inner_->get_executor(); }

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name) const override {
    auto lock = inner_->lock(name);
    return hooks_.on_record || hooks_.allow_write ? std::make_unique<ObservedLock>(std::move(lock), name, hooks_)
                                                  : std::move(lock);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const std::string& name) const override {
    return inner_->directory(name);
  }

 private:
  std::shared_ptr<Store> inner_;
  LeaseHooks hooks_;
};

}  // namespace

std::shared_ptr<Store> observed(std::shared_ptr<Store> store, LeaseHooks hooks) {
  return std::make_shared<ObservedStore>(std::move(store), std::move(hooks));
}

}  // namespace leasehold::cli
