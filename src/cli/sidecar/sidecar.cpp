#include "sidecar/sidecar.hpp"

#include <leasehold/core/text.hpp>

#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace leasehold::cli {
namespace {

/// A term's end is worked out from two readings of the clock, so less than this is no renewal.
constexpr std::chrono::microseconds least_extension{100};

ElectFlags sidecar_flags(ElectFlags flags) {
  check_sidecar(*flags.socket, flags.witness_directory.has_value());
  if (flags.names.size() > 1) {
    throw Error{Errc::invalid_options, "--socket takes one --name. Start a leasehold, with a socket, for each Lease."};
  }
  flags.options.start_withdrawn = true;
  return flags;
}

}  // namespace

Sidecar::Sidecar(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, EventPrinter& events)
    : io_{io},
      logger_{common.logger},
      flags_{sidecar_flags(flags)},
      electors_{io,
                common,
                flags_,
                {.print = std::bind_front(&EventPrinter::print, &events),
                 .on_started = std::bind_front(&Sidecar::on_started, this),
                 .on_stopped = std::bind_front(&Sidecar::on_stopped, this),
                 .on_lease =
                     [this](const std::string&) {
                       return ElectionHooks{.on_extended = [this] { boost::asio::post(io_, [this] { check_term(); }); },
                                            .on_ending = std::bind_front(&Sidecar::explain, this)};
                     }}},
      socket_{io,
              *flags.socket,
              common.logger,
              R"({"request":"drained","token":"N"}, where N is the term's token_text, or {"request":"step_down"}.)",
              {[this] { carry_out(machine_.connected()); }, std::bind_front(&Sidecar::on_message, this),
               std::bind_front(&Sidecar::on_closed, this)}},
      machine_{flags.options.timings.lease_duration, flags.release_on_close} {}

void Sidecar::async_run(std::function<void(const boost::system::error_code&)> on_finish) {
  socket_.await_client();
  electors_.for_each([&](auto& elector) {
    elector.async_run([this, &elector, on_finish](const boost::system::error_code& error) {
      diagnostic_ = elector.diagnostic();
      socket_.close();
      reading_check_.cancel();
      on_finish(error);
    });
  });
}

void Sidecar::stop() {
  electors_.for_each([](auto& elector) { elector.stop(); });
}

// The client

void Sidecar::on_closed() {
  client_left_ = client_left_ || (term_.valid() && !term_.stop_token().stop_requested());
  carry_out(machine_.disconnected());
}

void Sidecar::on_message(Json& message) {
  if (message["request"] == "step_down") {
    carry_out(machine_.step_down_requested());
  } else if (message["request"] != "drained") {
    socket_.report_bad_line("holds no request that is known");
  } else if (is_token(message["token"], machine_.token())) {
    carry_out(machine_.drained(machine_.token()));
  } else {
    socket_.report_bad_line("does not have the exact token of this client's newest term");
  }
}

// The elector

void Sidecar::on_started(const Term& term, const TermPlace& place) {
  term_ = term;
  place_ = place;
  client_left_ = socket_.client() == nullptr;
  work_abandoned_ = false;
  carry_out(machine_.term_started(term.token()));
  on_drain_.emplace(term.stop_token(), [this] {
    if (term_.valid()) {
      carry_out(machine_.drain_began());
    }
  });
  await_reading();
}

void Sidecar::explain(TermEnd& end) const {
  if (end.reason == StopReason::watchdog_expired) {
    end.detail = unread_line_warning();
  } else if (work_abandoned_ && (end.reason == StopReason::yielded || end.reason == StopReason::drain_timed_out)) {
    end.cause = Cause::application;
    end.detail = "the client closed its socket without saying \"drained\", as it does by dying.";
  } else if (end.reason == StopReason::yielded && client_left_) {
    end.detail = "the client closed its socket, as it does by exiting.";
  } else if (end.reason == StopReason::drain_timed_out) {
    end.detail = "the client did not say \"drained\" within " + format_duration(flags_.options.drain_timeout) +
                 " of \"stopping\". Make it finish its work sooner.";
  }
}

void Sidecar::on_stopped(const TermEnd& end) {
  last_end_ = end;
  carry_out(machine_.term_ended());
}

void Sidecar::check_term() {
  if (term_.valid() && deadline_of(term_) > socket_.last_deadline() + least_extension) {
    carry_out(machine_.term_extended());
  }
}

void Sidecar::await_reading() {
  if (socket_.client() == nullptr || !term_.valid()) {
    return;
  }
  const auto wait = socket_.client()->unread_for();
  carry_out(machine_.line_unread_for(wait));
  if (const auto limit = flags_.options.timings.lease_duration; wait < limit) {
    reading_check_.expires_after(limit - wait);
    reading_check_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled) {
        await_reading();
      }
    });
  }
}

// The machine's outputs

void Sidecar::carry_out(const Machine::Outputs& outputs) {
  for (const auto output : outputs) {
    perform(output);
  }
}

void Sidecar::perform(Machine::Output output) {
  switch (output) {
    case Machine::Output::send_started: socket_.send_deadline(line_for("started_leading"), term_); break;
    case Machine::Output::send_extended: socket_.send_deadline(line_for("extended"), term_); break;
    case Machine::Output::send_stopping: socket_.send(line_for("stopping")); break;
    case Machine::Output::send_stopped: socket_.send(line_for("stopped_leading", fields_of(last_end_))); break;
    case Machine::Output::rejoin: electors_.for_each([](auto& elector) { elector.rejoin(); }); break;
    case Machine::Output::withdraw: electors_.for_each([](auto& elector) { elector.withdraw(); }); break;
    case Machine::Output::step_down: electors_.for_each([](auto& elector) { elector.step_down(); }); break;
    // It is refused only if the term has run out, and then the client is given no time.
    case Machine::Output::take_guard: guard_ = term_.keep(); break;
    case Machine::Output::drop_guard: guard_.reset(); break;
    case Machine::Output::stop_renewing:
      detail::log(logger_, LogLevel::warning, unread_line_warning());
      term_.arm_watchdog({});
      break;
    case Machine::Output::await_deadline:
      work_abandoned_ = true;
      socket_.await_last_deadline([this] { carry_out(machine_.deadline_passed()); });
      break;
  }
}

Json Sidecar::line_for(const char* event, const Json& fields) const {
  Json line = with_token({{"event", event}}, machine_.token());
  line.update(fields);
  return place_.added_to(std::move(line));
}

std::string Sidecar::unread_line_warning() const {
  return "the client has left a line unread for " + format_duration(flags_.options.timings.lease_duration) +
         ", so renewals stop and the Lease is left to expire. It must read the socket while it works.";
}

}  // namespace leasehold::cli
