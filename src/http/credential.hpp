#pragma once

#include <string>

namespace leasehold::detail {

/// What proves who we are. Any part may be empty, and none may reach a log.
struct Credential {
  /// The value of the Authorization header.
  std::string authorization{};
  /// In PEM.
  std::string certificate{};
  std::string key{};
};

}  // namespace leasehold::detail
