#pragma once

#include <leasehold/nomad/client.hpp>

#include "stores/common/signed_transport.hpp"
#include "support/async.hpp"

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

/// What a nomad::Client and its Locks share: a transport that signs each request with the token of the moment.
///
/// Use it on its executor. Its operations keep it alive.
class NomadApi : public std::enable_shared_from_this<NomadApi> {
 public:
  using Handler = std::function<void(http::Outcome)>;

  NomadApi(Executor strand, nomad::Config config, Logger logger);

  static const std::shared_ptr<NomadApi>& of(const nomad::Client& client) { return client.api_; }

  // Safe from any thread.
  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const nomad::Config& config() const { return config_; }
  [[nodiscard]] const http::Route& route() const { return transport_.route(); }
  [[nodiscard]] const std::string& local_address() const { return transport_.local_address(); }
  /// `path`, with the region and our namespace, or else `in`, as its query.
  [[nodiscard]] std::string target(const std::string& path, const std::string& in = {}) const;

  /// As Transport::send().
  Operation send(http::Request request, Handler handler);

  /// Sends a GET that is answered once the index is past `index`, or after a short wait. It fails with
  /// Errc::watch_unavailable while there are too many, which makes an elector poll.
  Operation await_change(const std::string& target, core::Version index, const core::Delivery& delivery,
                         Handler handler);

  /// As RegionFinder::find().
  Operation find_regions(const core::Delivery& delivery, std::function<void(std::vector<std::string>)> handler);

  /// As Lock::keep_ready().
  Operation keep_ready();

 private:
  const Executor executor_;
  const Logger logger_;
  const nomad::Config config_;
  SignedTransport transport_;
  /// When each blocking query will have ended on the server, where one that we have abandoned still counts.
  std::list<std::shared_ptr<std::chrono::steady_clock::time_point>> queries_;
};

/// The X-Nomad-Index of a response, which only Nomad itself sends.
std::optional<core::Version> index_of(const http::Response& response);

}  // namespace leasehold::detail
