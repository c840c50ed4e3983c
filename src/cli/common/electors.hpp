#pragma once

#include <leasehold/elector.hpp>
#include <leasehold/semaphore.hpp>

#include "common/flags.hpp"
#include "common/listener.hpp"
#include "common/output.hpp"

#include <boost/asio/io_context.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::cli {

/// What `stopped_leading` says of it.
Json fields_of(const TermEnd& end);

/// Which Lease a term is on.
struct TermPlace {
  std::string lease{};
  /// With --slots.
  std::optional<std::size_t> slot{};
  /// With --every.
  std::optional<Tick> tick{};

  /// `event`, with the fields that say so.
  [[nodiscard]] Json added_to(Json event) const;
};

/// What `elect` and `run` share: an elector for each name or else a semaphore, their events, and --listen.
class Electors {
 public:
  struct Hooks {
    std::function<void(Json event, const std::string& sentence)> print{};
    std::function<void(const Term&, const TermPlace&)> on_started{};
    /// Before the event is printed.
    std::function<void(const TermEnd&)> on_stopped{};
    /// Those for the election on one Lease.
    std::function<ElectionHooks(const std::string& lease)> on_lease{};
  };

  /// Reports bad usage before it looks for a server. Throws Error.
  Electors(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, Hooks hooks);

  /// Calls `action` with each Elector, or with the Semaphore.
  template <class Action>
  void for_each(const Action& action) {
    for (Elector& elector : electors_) {
      action(elector);
    }
    if (semaphore_) {
      action(*semaphore_);
    }
  }

  /// Not with --slots.
  [[nodiscard]] Elector& first() { return electors_.front(); }

 private:
  [[nodiscard]] std::vector<Status> statuses() const;
  [[nodiscard]] Status status_of(std::size_t index) const;
  [[nodiscard]] TermPlace place_of(std::size_t index) const;

  // An `index` is into leases_.
  void print(std::size_t index, Json event, const std::string& sentence) const;
  void on_started(std::size_t index, const Term& term) const;
  void on_stopped(std::size_t index, StopReason reason) const;
  void on_new_leader(std::size_t index, const std::string& leader) const;

  const ElectFlags& flags_;
  Hooks hooks_;
  std::vector<std::string> leases_;
  std::shared_ptr<Store> store_;
  std::deque<Elector> electors_;
  std::optional<Semaphore> semaphore_;
  std::optional<Listener> listener_;
};

}  // namespace leasehold::cli
