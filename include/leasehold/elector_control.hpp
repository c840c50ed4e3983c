#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/status.hpp>
#include <leasehold/term.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
class ElectionDriver;
}

/// What can be asked of an Elector and a BackgroundElector alike.
///
/// Every member is safe from any thread and from a callback, and waits for neither the server nor a callback.
class LEASEHOLD_API ElectorControl {
 public:
  ElectorControl(const ElectorControl&) = delete;
  ElectorControl& operator=(const ElectorControl&) = delete;

  /// Begins to leave for good: drains the work, ends the term and releases the Lease.
  void stop();

  /// Drains and releases as stop() does, but campaigns on. Does nothing outside a term.
  ///
  /// The others leave the Lease to `heir`, if that is given, for a retry period, and this replica leaves it to them
  /// for two. In a coordinated election the server chooses again. Throws Error with Errc::invalid_options.
  void step_down(std::string heir = {});

  /// Says that this replica is unfit to lead: it steps down if it leads, and only follows until rejoin().
  void withdraw();

  /// Campaigns again after withdraw().
  void rejoin();

  /// Replaces Options::priority. Throws Error with Errc::invalid_options.
  void set_priority(std::int32_t priority);

  /// Replaces Options::value, which a leader then writes at once. Throws Error with Errc::invalid_options.
  void publish(std::string value);

  /// The present term, or one that is over.
  [[nodiscard]] Term term() const;

  /// Whether term() is valid at this instant.
  [[nodiscard]] bool leading() const { return term().valid(); }

  /// Who leads, perhaps this replica. Nobody, once the run is over.
  [[nodiscard]] Leader leader() const;

  /// State, health and counters, all as of one moment.
  [[nodiscard]] Status status() const;

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

  /// Options::identity.
  [[nodiscard]] const std::string& identity() const;

 protected:
  explicit ElectorControl(std::shared_ptr<detail::ElectionDriver> driver) : driver_{std::move(driver)} {}
  ~ElectorControl() = default;

  [[nodiscard]] const std::shared_ptr<detail::ElectionDriver>& driver() const { return driver_; }

 private:
  std::shared_ptr<detail::ElectionDriver> driver_;
};

}  // namespace leasehold
