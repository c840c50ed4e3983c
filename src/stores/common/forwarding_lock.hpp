#pragma once

#include <leasehold/lock.hpp>

#include <memory>
#include <string>
#include <utility>

namespace leasehold::detail {

/// The base of a Lock that changes one thing about another.
class ForwardingLock : public Lock {
 public:
  explicit ForwardingLock(std::unique_ptr<Lock> inner) : inner_{std::move(inner)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return inner_->get_executor(); }
  [[nodiscard]] std::string name() const override { return inner_->name(); }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return inner_->clock(); }
  [[nodiscard]] bool spreads_load() const override { return inner_->spreads_load(); }
  [[nodiscard]] std::string local_address() const override { return inner_->local_address(); }
  Operation keep_ready() override { return inner_->keep_ready(); }

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return inner_->read(delivery, std::move(handler));
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return inner_->write(record, delivery, std::move(handler));
  }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return inner_->watch(delivery, std::move(handler));
  }

  Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return inner_->erase(record, delivery, std::move(handler));
  }

  void note_term_start(const std::string& identity, const std::optional<core::Record>& lease) override {
    inner_->note_term_start(identity, lease);
  }

  void note_term_end(const std::string& identity, const TermEnd& end,
                     const std::optional<core::Record>& lease) override {
    inner_->note_term_end(identity, end, lease);
  }

  [[nodiscard]] std::unique_ptr<CandidateStore> make_candidate_store(const std::string& identity) const override {
    return inner_->make_candidate_store(identity);
  }

 private:
  std::unique_ptr<Lock> inner_;
};

}  // namespace leasehold::detail
