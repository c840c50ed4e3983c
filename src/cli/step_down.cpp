#include <leasehold/core/text.hpp>

#include "cli/backend.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/requests.hpp"
#include "support/await.hpp"

#include <stdexcept>
#include <thread>

namespace leasehold::cli {
namespace {

/// Polled, so that `get` and `update` are all the permission it takes.
constexpr std::chrono::milliseconds poll_period{50};

/// Asks one term to end, and waits for the next.
class StepDown {
 public:
  StepDown(const CommonFlags& common, const StepDownFlags& flags)
      : flags_{flags}, lock_{Backend{io_, common}.lock(flags.name)} {}

  /// Returns the Lease as it was when its holder was asked, or when it turned out to be the heir's already.
  core::Record ask() {
    std::optional<core::Record> first;
    for (;;) {
      auto lease = lease_in(read());
      if (first && (!lease || lease->spec.acquire_time != first->spec.acquire_time)) {
        return *first;  // That term has ended by itself, and the next one was not meant.
      }
      first = checked_holder(lease);
      if (lease->spec.holder == flags_.heir) {
        return *lease;
      }
      lease->step_down = lease->spec.acquire_time;
      lease->successor = flags_.heir.empty() ? lease->successor : core::Successor{flags_.heir};
      const auto reply = detail::await<core::Reply>(
          io_, [&](const auto& handler) { return lock_->write(*lease, delivery(), handler); });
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
    throw std::runtime_error{quote(asked.spec.holder) + " was asked to step down, but no new term began within " +
                             format_duration(flags_.timeout) +
                             ". The request stands. Check that the replicas are running, or raise --timeout." +
                             trouble};
  }

 private:
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() - began_ >= flags_.timeout; }
  [[nodiscard]] core::Delivery delivery() const {
    return {.timeout = std::min<core::Duration>(flags_.timeout, std::chrono::seconds{10}), .awaits_login = true};
  }

  core::Reply read() {
    return detail::await<core::Reply>(io_, [&](const auto& handler) { return lock_->read(delivery(), handler); });
  }

  [[nodiscard]] core::Record checked_holder(const std::optional<core::Record>& lease) const {
    require_lease(lease, *lock_);
    if (lease->spec.holder.empty()) {
      throw std::runtime_error{"nobody holds the Lease " + lock_->name() + ", so there is nobody to ask."};
    }
    if (!has_live_mark(*lease)) {
      throw std::runtime_error{"the holder, " + quote(lease->spec.holder) +
                               ", is not a leasehold elector. It may be client-go, which cannot be asked to step down: "
                               "stop that process instead."};
    }
    if (lease->mark->coordinated) {
      throw std::runtime_error{"the API server chooses the holder of this Lease, and would choose " +
                               quote(lease->spec.holder) + " again. Stop that replica instead."};
    }
    return *lease;
  }

  const StepDownFlags& flags_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  boost::asio::io_context io_{1};
  std::unique_ptr<Lock> lock_;
  Operation ready_ = lock_->keep_ready();
};

std::int32_t priority_of(const core::Record& lease) { return has_live_mark(lease) ? lease.mark->priority : 0; }

/// Tells if a replica that outranks the new leader will take the Lease back.
void warn_of_higher_priority(const core::Record& asked, const core::Record& now) {
  core::Successor best{asked.spec.holder, priority_of(asked)};
  if (asked.successor && asked.successor->priority > best.priority) {
    best = *asked.successor;
  }
  if (has_live_mark(now) && best.priority > priority_of(now) && best.identity != now.spec.holder) {
    complain("note: " + quote(best.identity) + " has a higher priority (" + std::to_string(best.priority) +
             " against " + std::to_string(priority_of(now)) +
             "), and will take over after a lease duration, unless it is stopped or its priority lowered.");
  }
}

}  // namespace

Exit execute(const CommonFlags& common, const StepDownFlags& flags) {
  check_name(common, flags.name);
  if (!flags.heir.empty()) {
    core::validate_identity(flags.heir);
  }
  check_above_zero("--timeout", flags.timeout);
  StepDown command{common, flags};
  const auto asked = command.ask();
  const bool already = asked.spec.holder == flags.heir;
  const auto now = already ? asked : command.await_successor(asked);
  const auto& leader = now.spec.holder;

  if (common.output == Output::json) {
    print(to_line({{"previous", asked.spec.holder}, {"leader", leader}}));
  } else {
    const auto change =
        leader == asked.spec.holder ? " took the Lease back" : " leads now, after " + quote(asked.spec.holder);
    print(quote(leader) + (already ? " leads already" : change) + "\n");
  }
  if (flags.heir.empty() ? leader == asked.spec.holder : leader != flags.heir) {
    complain((flags.heir.empty() ? "no other replica took the Lease. Check that one"
                                 : quote(flags.heir) + " never took the Lease. Check that it") +
             " is running, and has not withdrawn.");
    return Exit::failed;
  }
  if (!already) {
    warn_of_higher_priority(asked, now);
  }
  return Exit::done;
}

}  // namespace leasehold::cli
