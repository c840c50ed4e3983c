#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace leasehold::core::detail {

struct Request {
  enum class Kind : std::uint8_t { read, probe, write };

  RequestId id = 0;
  Kind kind = Kind::read;
  Instant sent{};
  /// LatestRecord::revision() when it was sent.
  std::uint64_t revision = 0;
};

/// The reads and writes that are still unanswered (rule 11).
class Requests {
 public:
  static constexpr std::size_t most_in_flight = 8;

  /// Ids count up from `base`.
  explicit Requests(RequestId base) : last_id_{base} {}

  RequestId next_id() { return ++last_id_; }

  RequestId open(Step& step, Request::Kind kind, std::uint64_t revision) {
    if (open_.size() == most_in_flight) {
      // The oldest is spared until its time-out, or a server slower than the whole queue would never get an answer
      // through.
      step.emit(Cancel{open_[1].id});
      open_.erase(open_.begin() + 1);
    }
    open_.push_back({next_id(), kind, step.now(), revision});
    return open_.back().id;
  }

  std::optional<Request> close(RequestId id) {
    const auto found = std::ranges::find(open_, id, &Request::id);
    if (found == open_.end()) {
      return std::nullopt;
    }
    const Request request = *found;
    open_.erase(found);
    return request;
  }

  [[nodiscard]] bool has_write_from(std::uint64_t revision) const {
    return std::ranges::any_of(
        open_, [&](const Request& each) { return each.kind == Request::Kind::write && each.revision == revision; });
  }

  void cancel_all(Step& step) {
    for (const auto& request : open_) {
      step.emit(Cancel{request.id});
    }
    open_.clear();
  }

 private:
  RequestId last_id_;
  std::vector<Request> open_;
};

}  // namespace leasehold::core::detail
