#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/step_down.hpp>

#include "runtime/driver.hpp"
#include "support/await.hpp"
#include "support/replies.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <thread>

namespace leasehold {
namespace {

using detail::lease_in;

/// Polled, so that `get` and `update` are all the permission it takes.
constexpr std::chrono::milliseconds poll_period{50};

/// Asks one term to end, and waits for the next.
class StepDown {
 public:
  StepDown(const LockSource& lease, const StepDownOptions& options)
      : options_{options}, lock_{lease ? lease({io_.get_executor(), options.logger}) : nullptr} {
    detail::required(lock_);
  }

  StepDown(const StepDown&) = delete;
  StepDown& operator=(const StepDown&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~StepDown() {
    exchange([this](const Lock::Handler& done) {
      ready_ = {};
      return detail::after(lock_->get_executor(), {}, [done] { done({}); });
    });
  }

  /// Returns the Lease as it was when its holder was asked, or when it turned out to be the heir's already.
  core::Record ask() {
    for (std::optional<core::Record> first;; std::this_thread::sleep_for(poll_period)) {
      auto lease = lease_in(read());
      if (first && (!lease || lease->spec.acquire_time != first->spec.acquire_time)) {
        return *first;  // That term has ended by itself, and the next one was not meant.
      }
      first = checked_holder(lease);
      if (lease->spec.holder == options_.heir) {
        return *lease;
      }
      lease->step_down = lease->spec.acquire_time;
      lease->successor = options_.heir.empty() ? lease->successor : core::Successor{options_.heir};
      const auto reply = exchange([&](const auto& handler) { return lock_->write(*lease, delivery(), handler); });
      const auto* failure = std::get_if<core::Failure>(&reply);
      if (failure == nullptr || failure->code != Errc::conflict || is_late()) {
        lease_in(reply);
        return *first;
      }
    }
  }

  core::Record await_successor(const core::Record& asked) {
    std::string trouble;
    for (; !is_late(); std::this_thread::sleep_for(poll_period)) {
      const auto reply = read();
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      trouble = snapshot == nullptr ? " The last read failed: " + std::get<core::Failure>(reply).diagnostic : "";
      if (snapshot != nullptr && snapshot->record && !snapshot->record->spec.holder.empty() &&
          snapshot->record->spec.acquire_time != asked.spec.acquire_time) {
        return *snapshot->record;
      }
    }
    throw Error{Errc::timed_out,
                quote(asked.spec.holder) + " was asked to step down, but no new term began within " +
                    format_duration(options_.timeout) +
                    ". The request stands. Check that the replicas are running, or raise the timeout." + trouble};
  }

 private:
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() - began_ >= options_.timeout; }
  [[nodiscard]] core::Delivery delivery() const {
    return {.timeout = std::min<core::Duration>(options_.timeout, std::chrono::seconds{10}), .awaits_login = true};
  }

  /// Starts a request on the Lock's executor, which may be another thread's, and waits for its reply.
  core::Reply exchange(const std::function<Operation(const Lock::Handler&)>& start) {
    return detail::await<core::Reply>(io_, [&](const Lock::Handler& done) {
      boost::asio::post(lock_->get_executor(), [this, &start, done] {
        if (!ready_) {
          ready_ = lock_->keep_ready();
        }
        request_ = start([this, done](const core::Reply& reply) {
          const Operation answered = std::move(request_);
          boost::asio::post(io_, [done, reply] { done(reply); });
        });
      });
      return Operation{};
    });
  }

  core::Reply read() {
    return exchange([&](const auto& handler) { return lock_->read(delivery(), handler); });
  }

  [[nodiscard]] core::Record checked_holder(const std::optional<core::Record>& lease) const {
    detail::require_lease(lease, *lock_);
    using Kind = core::LeaseKind;
    if (const Kind kind = core::kind_of(*lease);
        kind == Kind::table || kind == Kind::session || kind == Kind::heartbeat) {
      throw Error{Errc::rejected, "the Lease " + lock_->name() + " belongs to " + std::string{describe_kind(kind)} +
                                      ", so it has no leader to ask. Stop the process that is to make way instead."};
    }
    if (lease->spec.holder.empty()) {
      throw Error{Errc::rejected, "nobody holds the Lease " + lock_->name() + ", so there is nobody to ask."};
    }
    if (!has_live_mark(*lease)) {
      throw Error{Errc::rejected,
                  "the holder, " + quote(lease->spec.holder) +
                      ", is not a leasehold elector. It may be client-go, which cannot be asked to step down: "
                      "stop that process instead."};
    }
    if (lease->mark->coordinated) {
      throw Error{Errc::rejected, "the API server chooses the holder of this Lease, and would choose " +
                                      quote(lease->spec.holder) + " again. Stop that replica instead."};
    }
    return *lease;
  }

  const StepDownOptions& options_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  boost::asio::io_context io_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::unique_ptr<Lock> lock_;
  Operation ready_;
  Operation request_;
};

std::int32_t priority_of(const core::Record& lease) { return has_live_mark(lease) ? lease.mark->priority : 0; }

std::string warning_of_higher_priority(const core::Record& asked, const core::Record& now) {
  core::Successor best{asked.spec.holder, priority_of(asked)};
  if (asked.successor && asked.successor->priority > best.priority) {
    best = *asked.successor;
  }
  if (has_live_mark(now) && best.priority > priority_of(now) && best.identity != now.spec.holder) {
    return quote(best.identity) + " has a higher priority (" + std::to_string(best.priority) + " against " +
           std::to_string(priority_of(now)) +
           "), and will take over after a lease duration, unless it is stopped or its priority lowered.";
  }
  return {};
}

}  // namespace

StepDownResult request_step_down(const LockSource& lease, const StepDownOptions& options) {
  if (!options.heir.empty()) {
    core::validate_identity(options.heir);
  }
  StepDown request{lease, options};
  const auto asked = request.ask();
  if (asked.spec.holder == options.heir) {
    return {options.heir, options.heir};
  }
  const auto now = request.await_successor(asked);
  return {asked.spec.holder, now.spec.holder, warning_of_higher_priority(asked, now)};
}

}  // namespace leasehold
