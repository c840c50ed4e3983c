#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace leasehold::core::detail {

/// What an operator should know of a holder's deputies.
struct DeputyNews {
  enum class Kind : std::uint8_t {
    /// An acknowledged record names `identities`.
    named,
    /// The term lasts only on promises.
    riding,
    /// It no longer does, since a renewal has got through.
    landed,
    /// Something else for the log.
    remark,
    /// The holder has stopped renewing.
    over,
  };

  Kind kind = Kind::remark;
  std::string message{};
  std::vector<std::string> identities{};
};

}  // namespace leasehold::core::detail
