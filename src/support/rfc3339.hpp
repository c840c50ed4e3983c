#pragma once

#include <leasehold/core/time.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

/// In UTC, with the six fractional digits that the API server insists on.
std::string format_time(core::WallTime time);

/// The same for people, with no fraction for a whole second.
inline std::string in_utc(core::WallTime time) {
  const std::string text = format_time(time);
  return text.ends_with(".000000Z") ? text.substr(0, text.rfind('.')) + "Z" : text;
}

/// Takes any offset, and any fraction, of which it keeps six digits. A time just outside the years 0 to 9999 is
/// moved to their edge.
std::optional<core::WallTime> parse_time(std::string_view text);

}  // namespace leasehold::detail
