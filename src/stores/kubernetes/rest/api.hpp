#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/kubernetes/client.hpp>

#include "stores/common/signed_transport.hpp"
#include "stores/kubernetes/rest/object_parser.hpp"
#include "support/async.hpp"

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

class SharedWatch;

struct WatchGroup {
  /// By the name that each follows. That of the whole collection has none.
  std::map<std::string, std::weak_ptr<SharedWatch>> by_name;
  /// Until then, the Role is taken to allow only watches by name.
  std::chrono::steady_clock::time_point by_name_until;
  /// The watch on the whole collection has failed, and is not tried again before then.
  std::chrono::steady_clock::time_point retry_at;
};

/// What a Client and its Locks share: a transport that signs each request with the credentials of the moment.
///
/// Use it on its executor. Its operations keep it alive.
class Api : public std::enable_shared_from_this<Api> {
 public:
  Api(Executor strand, Config config, Logger logger);

  static const std::shared_ptr<Api>& of(const Client& client) { return client.api_; }

  // Safe from any thread.
  [[nodiscard]] const Executor& executor() const { return *executor_; }
  [[nodiscard]] const std::shared_ptr<Clock>& clock() const { return clock_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Logger& logger() const { return logger_; }
  [[nodiscard]] const http::Route& route() const { return transport_.route(); }
  [[nodiscard]] const std::string& local_address() const { return transport_.local_address(); }

  /// As Transport::send().
  Operation send(http::Request request, http::Handlers handlers);

  /// As Lock::keep_ready().
  Operation keep_ready();

  /// Logs `message`, unless it was the last one.
  void warn(const std::string& message);

  /// The watches on the collection at `path`.
  WatchGroup& watches(const std::string& path) { return watches_[path]; }

  ObjectParser& parser() { return parser_; }

 private:
  bool doubts_credential(const http::Response& response);

  const std::shared_ptr<const Executor> executor_;
  const std::shared_ptr<Clock> clock_;
  const Config config_;
  const Logger logger_;
  SignedTransport transport_;
  std::map<std::string, WatchGroup> watches_;
  ObjectParser parser_;
  /// One for all who keep it ready.
  std::weak_ptr<Operation> readiness_;
  std::string last_warning_;
  bool told_of_expiry_ = false;
};

}  // namespace leasehold::detail
