#pragma once

#include "http/dialer.hpp"
#include "http/message.hpp"
#include "http/pool.hpp"
#include "http/request_limiter.hpp"
#include "http/route.hpp"
#include "support/alarm_queue.hpp"
#include "support/async.hpp"

namespace leasehold::detail::http {

/// HTTP/1.1 to one server, over a bounded number of connections. It follows no redirect and retries nothing.
///
/// Use it on its executor, which must be a strand. It must outlive its operations.
class Transport {
 public:
  Transport(const Executor& executor, Route route, const TlsMaterial& tls);

  [[nodiscard]] const Route& route() const { return dialer_.route(); }
  [[nodiscard]] const std::string& local_address() const { return dialer_.local_address(); }

  /// The handlers are never called inline. Header values must be free of control characters.
  Operation send(Request request, Handlers handlers);

  /// No later request uses a connection that was made with the old material.
  void set_tls(const TlsMaterial& tls);

  /// See Pool::keep_ready().
  Operation keep_ready() { return pool_.keep_ready(); }

 private:
  class Exchange;

  Executor executor_;
  AlarmQueue deadlines_;
  Dialer dialer_;
  Pool pool_;
  RequestLimiter limiter_;
  std::uint64_t answers_ = 0;
};

}  // namespace leasehold::detail::http
