#pragma once

#include <leasehold/elector.hpp>

#include "flags.hpp"
#include "listener.hpp"

#include <boost/asio/io_context.hpp>

#include <deque>
#include <functional>
#include <iosfwd>
#include <optional>

namespace leasehold::cli {

/// What `elect` and `run` share: an elector for each name, the printing of their events, and --listen.
class Electors {
 public:
  struct Hooks {
    /// After each event has been printed, or has failed to be.
    std::function<void(bool printed)> on_printed{};
    std::function<void(const Term&)> on_started{};
    std::function<void()> on_stopped{};
  };

  /// Reports bad usage before it looks for a server. Throws Error.
  Electors(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, std::ostream& events,
           Hooks hooks);

  std::deque<Elector>& all() { return electors_; }

 private:
  Callbacks callbacks_for(const std::string& name);

  Output output_;
  const ElectFlags& flags_;
  std::ostream& events_;
  Hooks hooks_;
  std::deque<Elector> electors_;
  std::optional<Listener> listener_;
};

}  // namespace leasehold::cli
