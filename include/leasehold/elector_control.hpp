#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/run_control.hpp>
#include <leasehold/status.hpp>
#include <leasehold/term.hpp>

#include <cstdint>
#include <string>

namespace leasehold {

/// What can be asked of an Elector and a BackgroundElector alike. No member waits for the server or a callback.
class LEASEHOLD_API ElectorControl : public RunControl {
 public:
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

  /// Options::identity.
  [[nodiscard]] const std::string& identity() const;

 protected:
  using RunControl::RunControl;
  ~ElectorControl() = default;
};

}  // namespace leasehold
