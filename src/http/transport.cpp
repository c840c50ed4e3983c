#include "http/transport.hpp"

#include <leasehold/core/text.hpp>

#include "http/reply_parser.hpp"

#include <optional>
#include <utility>

namespace leasehold::detail::http {
namespace {

/// A handshake takes milliseconds of our time and the server's. A watch misses nothing by starting late, so it lets a
/// request that is on the wire, such as the first claim, have those.
constexpr std::chrono::milliseconds handshake_delay{20};

std::string name_of(Method method) {
  switch (method) {
    case Method::get: return "GET";
    case Method::put: return "PUT";
    case Method::erase: return "DELETE";
    case Method::post: break;
  }
  return "POST";
}

bool is_routine(unsigned status) { return status / 100 == 2 || status == 404 || status == 409 || status == 422; }

std::string serialize(const Request& request, const Route& route) {
  static const Headers none;
  const auto host = route.server.authority();
  std::string text = name_of(request.method) + " " + (route.forwards() ? "http://" + host : "") + route.server.path +
                     request.target + " HTTP/1.1\r\nHost: " + host + "\r\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).append("\r\n");
  };
  if (route.forwards() && !route.first_hop().user_info.empty()) {
    add("Proxy-Authorization", basic_authorization(route.first_hop().user_info));
  }
  for (const auto& [name, value] : request.headers ? *request.headers : none) {
    add(name, value);
  }
  if (!request.body.empty()) {
    add("Content-Type", "application/json");
    add("Content-Length", std::to_string(request.body.size()));
  }
  return text + "\r\n" + request.body;
}

}  // namespace

/// One request and its response.
class Transport::Exchange final : public RequestLimiter::Entry, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Transport& transport, Request request, Handlers handlers)
      : transport_{transport}, request_{std::move(request)}, handlers_{std::move(handlers)} {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override {
    transport_.limiter_.leave(*this, false);
  }  // NOLINT(bugprone-exception-escape): out of memory.

  void start() {
    deadline_ = transport_.deadlines_.after(transport_.executor_, request_.timeout,
                                            [this] { time_out("gave no whole answer"); });
    transport_.limiter_.enter(*this);
  }

 private:
  [[nodiscard]] bool streams() const { return request_.stream_lifetime.count() > 0; }
  [[nodiscard]] std::string server() const { return transport_.route().describe(); }

  Request& request() override { return request_; }

  void admitted(bool after_reply) override {
    Pool& pool = transport_.pool_;
    generation_ = pool.generation();
    parser_.emplace(streams());
    // Whatever ties a connection up leaves the warm one for requests that are in a hurry.
    const std::size_t spared = request_.long_poll || request_.priority == Priority::background ? 1 : 0;
    if (!streams() && (after_reply || !request_.fresh_connection) && pool.idle() > spared) {
      send_on(pool.take());
      return;
    }
    if (streams() && transport_.limiter_.sending() > 1) {
      dial_ = after(transport_.executor_, handshake_delay, [this] { dial(); });
    } else {
      dial();
    }
  }

  void dial() {
    transport_.pool_.make_room();
    dial_ = transport_.dialer_.dial(request_.fresh_connection, [this](auto result) {
      if (auto* failure = std::get_if<core::Failure>(&result)) {
        finish(std::move(*failure));
      } else {
        send_on(std::get<std::unique_ptr<Stream>>(std::move(result)));
      }
    });
  }

  void overtaken() override {
    deadline_ = after(transport_.executor_, {}, [this, failure = crowded_out()] { finish(failure); });
    stream_.reset();
    dial_ = {};
  }

  [[nodiscard]] core::Failure crowded_out() const {
    return {.code = Errc::timed_out,
            .diagnostic = server() + " is not keeping up: requests are queueing for the " +
                          std::to_string(RequestLimiter::count) +
                          " connections to it. Check its load and its throttling, or renew fewer Leases less often.",
            .maybe_applied = stream_ != nullptr};
  }

  void send_on(std::unique_ptr<Stream> stream) {
    stream_ = std::move(stream);
    stream_->send(serialize(request_, transport_.route()));
    stream_->receive({[this](std::string_view bytes) { on_bytes(bytes); },
                      [this](core::Failure failure) { on_close(std::move(failure)); }});
    if (request_.long_poll) {
      transport_.limiter_.leave(*this, false);
    }
  }

  void on_bytes(std::string_view bytes) {
    const bool was_streaming = parser_->is_streaming();
    auto failure = parser_->feed(bytes);
    if (parser_->is_streaming() && !was_streaming) {
      deadline_ = after(transport_.executor_, request_.stream_lifetime, [this] { finish(parser_->take_response()); });
      transport_.limiter_.leave(*this, false);
    }
    if (parser_->is_streaming() && !deliver_lines()) {
      return;
    }
    if (failure) {
      failure->diagnostic = server() + " " + failure->diagnostic;
      finish(std::move(*failure));
    } else if (parser_->is_done()) {
      const bool reusable = parser_->leaves_connection_clean();
      auto response = parser_->take_response();
      // A connection stays with its server, and behind one address there may be a better one.
      const bool clean = reusable && is_routine(response.status);
      if (clean) {
        transport_.pool_.put(std::move(stream_), generation_);
      }
      transport_.limiter_.leave(*this, clean);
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
      finish(crowded_out());
      return;
    }
    const bool sent = stream_ != nullptr;
    finish(core::Failure{.code = Errc::timed_out,
                         .diagnostic = server() + " " + (sent ? what : "could not be connected to") + " within " +
                                       format_duration(request_.timeout) +
                                       ". Check its load, and the network, DNS and firewalls on the way to it.",
                         .maybe_applied = sent});
  }

  void finish(Outcome outcome) {
    stream_.reset();
    dial_ = {};
    deadline_ = {};
    line_deadline_ = {};
    transport_.limiter_.leave(*this, false);
    std::exchange(handlers_.on_end, nullptr)(std::move(outcome));
  }

  Transport& transport_;
  Request request_;
  Handlers handlers_;
  std::uint64_t generation_ = 0;
  /// Empty until it is admitted.
  std::optional<ReplyParser> parser_;
  std::unique_ptr<Stream> stream_;
  Operation dial_;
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
