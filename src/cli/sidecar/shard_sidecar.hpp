#pragma once

#include <leasehold/shards.hpp>

#include "common/flags.hpp"
#include "sidecar/client_socket.hpp"

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace leasehold::cli {

/// `shards --socket`: lends a member's terms to a client in another process (rule 34).
class ShardSidecar {
 public:
  /// `shards` must start withdrawn, and pass its callbacks on to this. Throws std::runtime_error if it cannot listen.
  ShardSidecar(boost::asio::io_context& io, const CommonFlags& common, const ShardsFlags& flags, Shards& shards);

  /// So that a Session can run it.
  void async_run(std::function<void(const boost::system::error_code&)> on_finish);
  void stop() { shards_.stop(); }
  [[nodiscard]] std::string diagnostic() const { return shards_.diagnostic(); }

  void on_started(Shard shard, const Term& term);
  /// `event` is the line that tells of it.
  void on_stopped(Shard shard, const Json& event);
  void on_extended();

 private:
  /// A term that the present client has been told of, until it has both ended and drained.
  struct Loan {
    Term term;
    /// Until the client says "drained".
    Term::Guard guard;
    /// Until the term ends.
    std::optional<std::stop_callback<std::function<void()>>> on_drain{};
  };

  void on_message(Json& message);
  void on_drained(const Json& shard, const Json& token);
  void answer_owner(const Json& key);
  void on_closed();
  void check_reading();
  void update_membership();

  Shards& shards_;
  Logger logger_;
  Timings timings_;
  bool release_on_close_;
  std::size_t most_unsent_;
  ClientSocket socket_;
  boost::asio::steady_timer reading_check_;
  std::map<Shard, Loan> loans_;
  /// Those of clients that closed without saying "drained".
  std::vector<Term::Guard> abandoned_;
  bool client_withdrew_ = false;
  bool client_is_deaf_ = false;
};

}  // namespace leasehold::cli
