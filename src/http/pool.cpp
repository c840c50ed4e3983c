#include "http/pool.hpp"

#include "http/request_limiter.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::detail::http {
namespace {

/// Idle connections that a dial does not displace. More are kept only because they were all in use at once.
constexpr std::size_t most_spares = 4;
constexpr std::chrono::seconds spare_dial_timeout{10};
/// A server that closes connections sooner than this would be dialled in a tight loop.
constexpr std::chrono::seconds shortest_life_worth_redialling{1};

}  // namespace

Operation Pool::keep_ready() {
  ++keepers_;
  return Operation{[this] {
    if (--keepers_ == 0) {
      idle_.clear();
      cancel_spare();
    }
  }};
}

std::unique_ptr<Stream> Pool::take() {
  if (idle_.empty()) {
    return nullptr;
  }
  auto stream = std::move(idle_.back().stream);
  idle_.pop_back();
  return stream;
}

void Pool::put(std::unique_ptr<Stream> stream, std::uint64_t generation) {
  if (keepers_ == 0 || generation != generation_) {
    return;
  }
  if (idle_.size() == RequestLimiter::count) {
    idle_.erase(idle_.begin());
  }
  // Bytes that nobody asked for spoil a connection as surely as a close does.
  const auto drop = [this, key = stream.get()](const auto&) { on_closed(key); };
  stream->receive({drop, drop});
  idle_.push_back({std::move(stream), std::chrono::steady_clock::now()});
}

void Pool::make_room() {
  if (idle_.size() >= most_spares) {
    idle_.erase(idle_.begin());
  }
}

void Pool::renew() {
  ++generation_;
  idle_.clear();
  cancel_spare();
}

void Pool::on_closed(const Stream* stream) {
  const auto found = std::ranges::find_if(idle_, [&](const Idle& idle) { return idle.stream.get() == stream; });
  const bool lasted = std::chrono::steady_clock::now() - found->since >= shortest_life_worth_redialling;
  idle_.erase(found);
  if (lasted && idle_.empty()) {
    dial_spare();
  }
}

// A failure is not retried: the requests that it also hits will bring the next connection.
void Pool::dial_spare() {
  spare_timeout_ = after(executor_, spare_dial_timeout, [this] { cancel_spare(); });
  spare_ = dialer_.dial(false, [this](auto result) {
    cancel_spare();
    if (auto* stream = std::get_if<std::unique_ptr<Stream>>(&result)) {
      put(std::move(*stream), generation_);
    }
  });
}

void Pool::cancel_spare() {
  spare_ = {};
  spare_timeout_ = {};
}

}  // namespace leasehold::detail::http
