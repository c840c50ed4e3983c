#pragma once

#include <leasehold/elector.hpp>

#include "cli/flags.hpp"
#include "cli/listener.hpp"
#include "cli/output.hpp"

#include <boost/asio/io_context.hpp>

#include <deque>
#include <functional>
#include <optional>

namespace leasehold::cli {

/// What `elect` and `run` share: an elector for each name, the printing of their events, and --listen.
class Electors {
 public:
  struct Hooks {
    std::function<void(Json event, const std::string& sentence)> print{};
    std::function<void(const Term&)> on_started{};
    std::function<void()> on_stopped{};
  };

  /// Reports bad usage before it looks for a server. Throws Error.
  Electors(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, Hooks hooks);

  std::deque<Elector>& all() { return electors_; }

 private:
  Callbacks callbacks_for(const std::string& name);

  const ElectFlags& flags_;
  Hooks hooks_;
  std::deque<Elector> electors_;
  std::optional<Listener> listener_;
};

}  // namespace leasehold::cli
