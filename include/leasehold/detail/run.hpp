#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

#include <memory>
#include <utility>

namespace leasehold::detail {

class Driver;

using RunSignature = void(boost::system::error_code);

LEASEHOLD_API void start_run(const std::shared_ptr<Driver>& driver,
                             boost::asio::any_completion_handler<RunSignature> handler);

/// The body of every async_run().
template <class Token>
auto async_run(std::shared_ptr<Driver> driver, Token&& token) {
  return boost::asio::async_initiate<Token, RunSignature>(
      [driver = std::move(driver)](auto handler) { start_run(driver, std::move(handler)); }, token);
}

}  // namespace leasehold::detail
