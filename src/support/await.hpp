#pragma once

#include <leasehold/operation.hpp>

#include <boost/asio/io_context.hpp>

#include <optional>
#include <utility>

namespace leasehold::detail {

/// Calls `start` with a handler, and runs `io` on this thread until that has had its answer.
template <class Result, class Start>
Result await(boost::asio::io_context& io, const Start& start) {
  std::optional<Result> result;
  const Operation operation = start([&](Result answer) { result.emplace(std::move(answer)); });
  for (io.restart(); !result;) {
    io.run_one();
  }
  return std::move(*result);
}

}  // namespace leasehold::detail
