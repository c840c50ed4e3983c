#pragma once

#include "common/electors.hpp"
#include "common/event_printer.hpp"
#include "sidecar/client_socket.hpp"
#include "sidecar/sidecar_machine.hpp"

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace leasehold::cli {

/// `elect --socket`: carries a SidecarMachine's outputs out on the socket and the elector. A Session can run it.
class Sidecar {
 public:
  /// Throws Error for bad usage, and std::runtime_error if it cannot listen.
  Sidecar(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, EventPrinter& events);

  void async_run(std::function<void(const boost::system::error_code&)> on_finish);
  void stop();
  [[nodiscard]] const std::string& diagnostic() const { return diagnostic_; }

 private:
  using Machine = core::detail::SidecarMachine;

  void on_closed();
  void on_message(Json& message);

  void on_started(const Term& term, const TermPlace& place);
  /// It knows more than the elector, which sees only a withdrawal or a guard.
  void explain(TermEnd& end) const;
  void on_stopped(const TermEnd& end);
  void check_term();
  void await_reading();

  void carry_out(const Machine::Outputs& outputs);
  void perform(Machine::Output output);
  [[nodiscard]] Json line_for(const char* event, const Json& fields = Json::object()) const;
  [[nodiscard]] std::string unread_line_warning() const;

  boost::asio::io_context& io_;
  Logger logger_;
  ElectFlags flags_;
  Electors electors_;
  ClientSocket socket_;
  boost::asio::steady_timer reading_check_{io_};
  Machine machine_;

  Term term_;
  TermPlace place_;
  Term::Guard guard_;
  std::optional<std::stop_callback<std::function<void()>>> on_drain_;
  TermEnd last_end_;
  /// The client of the newest term closed while that was valid, and before any drain.
  bool client_left_ = false;
  /// The client of the newest term closed without saying "drained", so its deadline is waited out.
  bool work_abandoned_ = false;
  std::string diagnostic_;
};

}  // namespace leasehold::cli
