#pragma once

#include <leasehold/lock.hpp>

#include <boost/asio/io_context.hpp>

#include <optional>
#include <stdexcept>
#include <utility>

namespace leasehold::cli {

/// Calls `start` with a handler, and runs `io` until that has had its answer.
template <class Result, class Start>
Result await_answer(boost::asio::io_context& io, const Start& start) {
  std::optional<Result> result;
  const Operation operation = start([&](Result answer) { result.emplace(std::move(answer)); });
  for (io.restart(); !result;) {
    io.run_one();
  }
  return std::move(*result);
}

/// Throws Error for a failure.
inline std::optional<core::Record> lease_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
  return std::get<core::Snapshot>(reply).record;
}

inline void require_lease(const std::optional<core::Record>& lease, const Lock& lock) {
  if (!lease) {
    throw std::runtime_error{"there is no Lease " + lock.name() + ". Check its name and namespace."};
  }
}

}  // namespace leasehold::cli
