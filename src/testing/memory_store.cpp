#include <leasehold/testing/memory_store.hpp>

#include "kubernetes/names.hpp"
#include "testing/memory_leases.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <utility>

namespace leasehold::testing {
namespace {

namespace asio = boost::asio;

/// Carries replies to a handler until it is cancelled.
class Delivery {
 public:
  Delivery(asio::any_io_executor executor, Lock::Handler handler)
      : executor_{std::move(executor)}, handler_{std::make_shared<Lock::Handler>(std::move(handler))} {}

  void operator()(core::Reply reply) const {
    asio::post(executor_, [handler = handler_, reply = std::move(reply)] {
      // A copy, since the handler may cancel itself.
      if (const Lock::Handler wanted = *handler) {
        wanted(reply);
      }
    });
  }

  void cancel() const { *handler_ = nullptr; }

 private:
  asio::any_io_executor executor_;
  std::shared_ptr<Lock::Handler> handler_;
};

class MemoryLock final : public Lock {
 public:
  MemoryLock(const asio::any_io_executor& executor, std::shared_ptr<Clock> clock,
             std::shared_ptr<detail::MemoryLeases> leases, std::string name)
      : executor_{asio::make_strand(executor)},
        clock_{std::move(clock)},
        leases_{std::move(leases)},
        name_{std::move(name)} {}

  [[nodiscard]] asio::any_io_executor get_executor() const override { return executor_; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return clock_; }

  Operation read(const core::Delivery& /*delivery*/, Handler handler) override {
    return answer(leases_->read(name_), std::move(handler));
  }

  Operation write(const core::Record& record, const core::Delivery& /*delivery*/, Handler handler) override {
    return answer(leases_->compare_and_swap(name_, record), std::move(handler));
  }

  Operation watch(const core::Delivery& /*delivery*/, Handler handler) override {
    const Delivery deliver{executor_, std::move(handler)};
    return Operation{[deliver, leases = leases_, name = name_, id = leases_->watch(name_, deliver)] {
      leases->unwatch(name, id);
      deliver.cancel();
    }};
  }

 private:
  Operation answer(core::Reply reply, Handler handler) const {
    const Delivery deliver{executor_, std::move(handler)};
    deliver(std::move(reply));
    return Operation{[deliver] { deliver.cancel(); }};
  }

  asio::any_io_executor executor_;
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<detail::MemoryLeases> leases_;
  std::string name_;
};

}  // namespace

MemoryStore::MemoryStore(std::shared_ptr<Clock> clock)
    : clock_{std::move(clock)}, leases_{std::make_shared<detail::MemoryLeases>()} {}

std::unique_ptr<Lock> MemoryStore::lock(const asio::any_io_executor& executor, std::string name) const {
  leasehold::detail::check_lease_name(name);
  return std::make_unique<MemoryLock>(executor, clock_, leases_, std::move(name));
}

std::optional<core::Record> MemoryStore::get(const std::string& name) const { return leases_->read(name).record; }

void MemoryStore::put(const std::string& name, core::Record record) {
  const auto reply = leases_->overwrite(name, std::move(record));
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
}

void MemoryStore::erase(const std::string& name) { leases_->erase(name); }

}  // namespace leasehold::testing
