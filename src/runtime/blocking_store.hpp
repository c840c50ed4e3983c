#pragma once

#include <leasehold/store.hpp>

#include "runtime/blocking_calls.hpp"
#include "support/replies.hpp"

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

/// A Store for an operator's request, whose calls block. They throw Error for any failure but a conflict.
class BlockingStore {
 public:
  /// `timeout` is for each request.
  BlockingStore(const StoreSource& source, const Logger& logger, std::chrono::nanoseconds timeout)
      : delivery_{.timeout = timeout, .awaits_login = true},
        store_{source.open({calls_.executor(), logger})},
        all_{store_->directory({})} {}

  BlockingStore(const BlockingStore&) = delete;
  BlockingStore& operator=(const BlockingStore&) = delete;
  ~BlockingStore() { calls_.finish(); }  // NOLINT(bugprone-exception-escape): only if memory runs out.

  [[nodiscard]] const Clock& clock() const { return *clock_; }

  std::optional<core::Record> read(const std::string& name) {
    return lease_in(ask(name, [&](Lock& lock, const auto& handler) { return lock.read(delivery_, handler); }));
  }

  /// These two return false after a conflict.
  bool write(const std::string& name, const core::Record& record) {
    return landed(ask(name, [&](Lock& lock, const auto& handler) { return lock.write(record, delivery_, handler); }));
  }

  bool erase(const std::string& name, const core::Record& record) {
    return landed(ask(name, [&](Lock& lock, const auto& handler) { return lock.erase(record, delivery_, handler); }));
  }

  /// All, if `selector` is empty.
  std::map<std::string, core::Record> list(const std::string& selector) {
    const std::shared_ptr<Directory> group = selector.empty() ? store_->directory({}) : store_->select(selector);
    return leases_in(calls_.call<core::Listing>(
        *all_, [&](const auto& handler) { return holding(group, group->list(delivery_, handler)); }));
  }

 private:
  template <class Start>
  core::Reply ask(const std::string& name, const Start& start) {
    const std::shared_ptr<Lock> lock = store_->lock(name);
    return calls_.call<core::Reply>(*all_, [&](const auto& handler) { return holding(lock, start(*lock, handler)); });
  }

  static bool landed(const core::Reply& reply) {
    const auto* failure = std::get_if<core::Failure>(&reply);
    if (failure != nullptr && failure->code != Errc::conflict) {
      throw Error{failure->code, failure->diagnostic};
    }
    return failure == nullptr;
  }

  core::Delivery delivery_;
  BlockingCalls calls_;
  std::shared_ptr<Store> store_;
  /// It keeps a connection ready.
  std::unique_ptr<Directory> all_;
  std::shared_ptr<Clock> clock_ = all_->clock();
};

}  // namespace leasehold::detail
