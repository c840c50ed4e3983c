#pragma once

#include "http/dialer.hpp"
#include "http/stream.hpp"
#include "support/async.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace leasehold::detail::http {

/// Idle connections. They are work for the executor, so they are kept only while somebody asks for that.
class Pool {
 public:
  Pool(Executor executor, Dialer& dialer) : executor_{std::move(executor)}, dialer_{dialer} {}

  /// While the result lives, connections are kept, and the last one is dialled again when the server closes it.
  Operation keep_ready();

  /// The connection that proved itself last, or null.
  std::unique_ptr<Stream> take();

  /// `generation` is what generation() returned when the connection was dialled or taken.
  void put(std::unique_ptr<Stream> stream, std::uint64_t generation);

  /// Call before a dial, so that dials past idle connections do not add up.
  void make_room();

  [[nodiscard]] std::size_t idle() const { return idle_.size(); }
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  /// Retires all connections, idle or busy, as when the certificates have changed.
  void renew();

 private:
  struct Idle {
    std::unique_ptr<Stream> stream;
    std::chrono::steady_clock::time_point since;
  };

  void on_closed(const Stream* stream);
  void dial_spare();
  void cancel_spare();

  Executor executor_;
  Dialer& dialer_;
  std::vector<Idle> idle_;
  Operation spare_;
  Operation spare_timeout_;
  std::size_t keepers_ = 0;
  std::uint64_t generation_ = 0;
};

}  // namespace leasehold::detail::http
