#include "sidecar/sidecar.hpp"

#include <leasehold/core/text.hpp>

#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <sys/socket.h>

#include <utility>

namespace leasehold::cli {
namespace {

/// On one connection. Later ones are ignored in silence.
constexpr std::size_t most_bad_lines_reported = 8;
/// After a refusal or a failure, so that a flood of connections costs the election's thread little.
constexpr std::chrono::milliseconds pause_in_accepting{5};
/// A term's end is worked out from two readings of the clock, so less than this is no renewal.
constexpr std::chrono::microseconds least_extension{100};

std::chrono::nanoseconds boottime() { return Clock::system()->elapsed().time_since_epoch(); }

ElectFlags sidecar_flags(ElectFlags flags) {
  SocketFile::check_path(*flags.socket);
  if (flags.names.size() > 1) {
    throw Error{Errc::invalid_options, "--socket takes one --name. Start a leasehold, with a socket, for each Lease."};
  }
  if (flags.witness_directory) {
    throw Error{Errc::invalid_options,
                "--witness-dir cannot be used with --socket, since the client's work outlives a sidecar that dies. "
                "Leave it out. To replace a client that dies at once, use --release-on-close."};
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
                       return ElectionHooks{[this](const auto&) { boost::asio::post(io_, [this] { check_term(); }); }};
                     }}},
      file_{*flags.socket},
      listener_{io, file_.release_descriptor()},
      machine_{flags.options.timings.lease_duration, flags.release_on_close} {}

void Sidecar::async_run(std::function<void(const boost::system::error_code&)> on_finish) {
  await_client();
  electors_.for_each([&](auto& elector) {
    elector.async_run([this, &elector, on_finish](const boost::system::error_code& error) {
      diagnostic_ = elector.diagnostic();
      listener_.close();
      reading_check_.cancel();
      last_deadline_.cancel();
      client_.reset();
      on_finish(error);
    });
  });
}

void Sidecar::stop() {
  electors_.for_each([](auto& elector) { elector.stop(); });
}

// The client

void Sidecar::await_client() {
  if (!listener_.is_open()) {
    return;
  }
  listener_.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code&) {
    if (detail::Descriptor socket{::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      admit(std::move(socket));
    }
    accept_pause_.expires_after(pause_in_accepting);
    accept_pause_.async_wait([this](const boost::system::error_code&) { await_client(); });
  });
}

void Sidecar::admit(detail::Descriptor socket) {
  if (client_) {
    client_->finish_if_hung_up();
  }
  if (client_) {
    const auto line = to_line({{"event", "refused"},
                               {"detail",
                                "another client is connected, and this socket serves one at a time. Connect once it "
                                "has closed, or give each client a leasehold of its own."}});
    ::send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  client_ = std::make_shared<ClientConnection>(
      io_, socket.release(),
      ClientConnection::Handlers{std::bind_front(&Sidecar::on_line, this), std::bind_front(&Sidecar::on_closed, this)});
  client_->await_input();
  bad_lines_ = 0;
  carry_out(machine_.connected());
}

void Sidecar::on_closed() {
  client_left_ = client_left_ || (term_.valid() && !term_.stop_token().stop_requested());
  client_.reset();
  carry_out(machine_.disconnected());
}

void Sidecar::on_line(std::string_view line) {
  if (line.size() > ClientConnection::longest_line) {
    report_bad_line("is longer than " + std::to_string(ClientConnection::longest_line) + " bytes");
    return;
  }
  Json message = Json::parse(line, nullptr, false);
  if (!message.is_object()) {
    report_bad_line("is not a JSON object");
  } else if (message["request"] == "step_down") {
    carry_out(machine_.step_down_requested());
  } else if (message["request"] != "drained") {
    report_bad_line("holds no request that is known");
  } else {
    on_drained(message["token"]);
  }
}

void Sidecar::on_drained(const Json& token) {
  const auto newest = machine_.token();
  if (token.is_number_unsigned() ? token.get<std::uint64_t>() == newest : token == std::to_string(newest)) {
    carry_out(machine_.drained(newest));
  } else {
    report_bad_line("does not have the exact token of this client's newest term");
  }
}

// Hanging up would not stop the client's work, so the connection and the guard both stay.
void Sidecar::report_bad_line(const std::string& fault) {
  if (bad_lines_++ < most_bad_lines_reported) {
    const auto sentence = "a line from the client " + fault +
                          R"(, and is ignored. Send {"request":"drained","token":"N"}, where N is the )"
                          R"(term's token_text, or {"request":"step_down"}.)";
    client_->send(to_line({{"event", "error"}, {"detail", sentence}}));
    detail::log(logger_, bad_lines_ == 1 ? LogLevel::warning : LogLevel::debug, sentence);
  }
}

// The elector

void Sidecar::on_started(const Term& term, const TermPlace& place) {
  term_ = term;
  place_ = place;
  client_left_ = !client_;
  work_abandoned_ = false;
  carry_out(machine_.term_started(term.token()));
  on_drain_.emplace(term.stop_token(), [this] {
    if (term_.valid()) {
      carry_out(machine_.drain_began());
    }
  });
  await_reading();
}

void Sidecar::on_stopped(TermEnd& end) {
  if (end.reason == StopReason::watchdog_expired) {
    end.detail = unread_line_warning();
  } else if (work_abandoned_ && (end.reason == StopReason::yielded || end.reason == StopReason::drain_timed_out)) {
    end.detail = "the client closed its socket without saying \"drained\", as it does by dying.";
  } else if (end.reason == StopReason::yielded && client_left_) {
    end.detail = "the client closed its socket, as it does by exiting.";
    // The elector's own line knows only that it was withdrawn.
    detail::log(logger_, LogLevel::info, end.detail);
  } else if (end.reason == StopReason::drain_timed_out) {
    end.detail = "the client did not say \"drained\" within " + format_duration(flags_.options.drain_timeout) +
                 " of \"stopping\". Make it finish its work sooner.";
  }
  last_end_ = end;
  carry_out(machine_.term_ended());
}

void Sidecar::check_term() {
  if (term_.valid() && term_end() > announced_end_ + least_extension) {
    carry_out(machine_.term_extended());
  }
}

void Sidecar::await_reading() {
  if (!client_ || !term_.valid()) {
    return;
  }
  const auto wait = client_->unread_for();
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

void Sidecar::await_deadline() {
  work_abandoned_ = true;
  const auto left = announced_end_ - boottime();
  if (left > std::chrono::nanoseconds::zero()) {
    detail::log(logger_, LogLevel::warning,
                "the client closed its socket without saying \"drained\". Its work may still run, so the Lease is not "
                "released for " +
                    rounded(left) + ". If its work always dies with it, use --release-on-close.");
  }
  // This timer stands still while the machine is suspended, which can only make it late.
  last_deadline_.expires_after(left);
  last_deadline_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) {
      carry_out(machine_.deadline_passed());
    }
  });
}

// The machine's outputs

void Sidecar::carry_out(const Machine::Outputs& outputs) {
  for (const auto output : outputs) {
    perform(output);
  }
}

void Sidecar::perform(Machine::Output output) {
  switch (output) {
    case Machine::Output::send_started: send_deadline("started_leading"); break;
    case Machine::Output::send_extended: send_deadline("extended"); break;
    case Machine::Output::send_stopping: send_event("stopping"); break;
    case Machine::Output::send_stopped: send_event("stopped_leading", fields_of(last_end_)); break;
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
    case Machine::Output::await_deadline: await_deadline(); break;
  }
}

void Sidecar::send_event(const char* event, const Json& fields) {
  Json line = with_token({{"event", event}}, machine_.token());
  line.update(fields);
  if (client_) {
    client_->send(to_line(place_.added_to(std::move(line))));
  }
}

void Sidecar::send_deadline(const char* event) {
  announced_end_ = term_end();
  send_event(event, {{"until_boottime_ns", announced_end_.count()}, {"now_boottime_ns", boottime().count()}});
}

std::string Sidecar::unread_line_warning() const {
  return "the client has left a line unread for " + format_duration(flags_.options.timings.lease_duration) +
         ", so renewals stop and the Lease is left to expire. It must read the socket while it works.";
}

std::chrono::nanoseconds Sidecar::term_end() const {
  // The clock first, so that a pause between the two can only make it early.
  const auto now = boottime();
  return now + term_.remaining();
}

}  // namespace leasehold::cli
