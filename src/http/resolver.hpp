#pragma once

#include <leasehold/core/record.hpp>

#include "support/async.hpp"

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::detail::http {

/// Finds the addresses of one host, afresh each time. A socket's path is its own address. While DNS fails or hangs, its
/// last answer stands in.
///
/// Asio's resolver is not used, since an execution context waits for its lookups when it is destroyed.
class Resolver {
 public:
  using Addresses = std::vector<std::string>;
  using Handler = std::function<void(std::variant<Addresses, core::Failure>)>;

  Resolver(Executor executor, std::string host);

  /// Calls `handler` once, never inline. It sets no time-out.
  Operation resolve(Handler handler);

 private:
  struct Shared;
  class Lookup;

  Executor executor_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace leasehold::detail::http
