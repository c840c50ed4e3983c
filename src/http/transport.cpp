#include "http/transport.hpp"

#include <leasehold/core/text.hpp>

#include "http/reply_parser.hpp"
#include "http/request_text.hpp"

#include <optional>
#include <utility>

namespace leasehold::detail::http {

/// One request and its response.
class Transport::Exchange final : public RequestLimiter::Entry, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Transport& transport, Request request, Handlers handlers)
      : transport_{transport}, request_{std::move(request)}, handlers_{std::move(handlers)} {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override { leave(); }  // NOLINT(bugprone-exception-escape): only if memory runs out.

  void start() {
    deadline_ = transport_.deadlines_.after(transport_.executor_, request_.timeout,
                                            [this] { time_out("gave no whole answer"); });
    transport_.limiter_.enter(*this);
  }

 private:
  [[nodiscard]] bool streams() const { return request_.stream_lifetime.count() > 0; }
  [[nodiscard]] std::string server() const { return transport_.route().describe(); }

  Request& request() override { return request_; }

  void admitted() override {
    parser_ = std::make_unique<ReplyParser>(streams());
    const auto on_refusal = [this](std::optional<core::Failure> failure) {
      fail_soon(failure ? std::move(*failure) : left_waiting());
    };
    turn_ = transport_.pool_.borrow(request_, {[this](Pool::Loan loan) { send_on(std::move(loan)); }, on_refusal});
  }

  void overtaken() override {
    fail_soon(left_waiting());
    leave();
  }

  void fail_soon(core::Failure failure) {
    deadline_ = after(transport_.executor_, {}, [this, failure = std::move(failure)] { finish(failure); });
  }

  /// A queue is the server's slowness only while the server answers.
  [[nodiscard]] core::Failure left_waiting() const {
    const bool answers = transport_.answers_ != answers_at_start_;
    return {.code = Errc::timed_out,
            .diagnostic = server() + (answers ? " is not keeping up: requests are queueing for connections to it. "
                                                "Check its load and its throttling, or renew fewer Leases less often."
                                              : " is unreachable, or too slow to answer. Check its load, and the "
                                                "network, DNS and firewalls on the way to it."),
            .maybe_applied = loan_.stream != nullptr};
  }

  void send_on(Pool::Loan loan) {
    loan_ = std::move(loan);
    loan_.stream->send(request_text(request_, transport_.route()));
    loan_.stream->receive({[this](std::string_view bytes) { on_bytes(bytes); },
                           [this](core::Failure failure) { on_close(std::move(failure)); }});
    if (request_.long_poll) {
      transport_.limiter_.leave(*this);
    }
  }

  void on_bytes(std::string_view bytes) {
    const bool was_streaming = parser_->is_streaming();
    auto failure = parser_->feed(bytes);
    if (parser_->is_streaming() && !was_streaming) {
      deadline_ = after(transport_.executor_, request_.stream_lifetime, [this] { finish(parser_->take_response()); });
      transport_.pool_.write_off(loan_.id);
      transport_.limiter_.leave(*this);
    }
    if (parser_->is_streaming() && !deliver_lines()) {
      return;
    }
    if (failure) {
      failure->diagnostic = server() + " " + failure->diagnostic;
      close();
      finish(std::move(*failure));
    } else if (parser_->is_done()) {
      auto response = parser_->take_response();
      ++transport_.answers_;
      transport_.pool_.give_back(std::move(loan_), *parser_, response.status);
      finish(std::move(response));
    }
  }

  /// Returns false if the handler has cancelled this exchange, which is then gone.
  bool deliver_lines() {
    const auto alive = weak_from_this();
    while (const auto line = parser_->take_line()) {
      line_deadline_ = {};
      const auto on_line = handlers_.on_line;
      on_line(*line);
      if (alive.expired()) {
        return false;
      }
    }
    if (!parser_->has_partial_line()) {
      line_deadline_ = {};
    } else if (!line_deadline_) {
      line_deadline_ = after(transport_.executor_, request_.timeout, [this] { time_out("did not finish an event"); });
    }
    return true;
  }

  void on_close(core::Failure failure) {
    close();
    parser_->end_of_input();
    if (parser_->is_done() || parser_->is_streaming()) {
      finish(parser_->take_response());
    } else {
      failure.diagnostic = "lost the connection to " + server() + ": " + failure.diagnostic;
      finish(std::move(failure));
    }
  }

  void time_out(const std::string& what) {
    if (!parser_) {
      finish(left_waiting());
      return;
    }
    const bool sent = loan_.stream != nullptr;
    finish(core::Failure{.code = Errc::timed_out,
                         .diagnostic = server() + " " + (sent ? what : "could not be connected to") + " within " +
                                       format_duration(request_.timeout) +
                                       ". Check its load, and the network, DNS and firewalls on the way to it.",
                         .maybe_applied = sent});
  }

  void close() {
    loan_.stream.reset();
    transport_.pool_.write_off(loan_.id);
  }

  void leave() {
    turn_ = {};
    if (loan_.stream && streams()) {
      close();
    } else if (loan_.stream) {
      transport_.pool_.abandon(std::move(loan_), std::move(parser_));
    }
    transport_.limiter_.leave(*this);
  }

  void finish(Outcome outcome) {
    deadline_ = {};
    line_deadline_ = {};
    leave();
    std::exchange(handlers_.on_end, nullptr)(std::move(outcome));
  }

  Transport& transport_;
  Request request_;
  Handlers handlers_;
  std::uint64_t answers_at_start_ = transport_.answers_;
  /// Null until it is admitted.
  std::unique_ptr<ReplyParser> parser_;
  Pool::Loan loan_;
  Operation turn_;
  Operation deadline_;
  Operation line_deadline_;
};

Transport::Transport(const Executor& executor, Route route, const TlsMaterial& tls)
    : executor_{executor}, dialer_{executor, std::move(route), tls}, pool_{executor, dialer_} {}

Operation Transport::send(Request request, Handlers handlers) {
  return start_job<Exchange>(*this, std::move(request), std::move(handlers));
}

void Transport::set_tls(const TlsMaterial& tls) {
  dialer_.set_tls(tls);
  pool_.renew();
}

}  // namespace leasehold::detail::http
