#pragma once

// Makes each Printable type work with std::format, and with a release of fmt or spdlog that is included before this.
// It stands apart because <format> is slow to compile.

#include <leasehold/core/printing.hpp>

#if __has_include(<format>)
#include <format>
#endif

/// @cond
// libc++ has had it for longer than it has said so.
#if defined(__cpp_lib_format) || (defined(_LIBCPP_VERSION) && _LIBCPP_VERSION >= 170000)
template <leasehold::Printable Type>
struct std::formatter<Type, char> : std::formatter<std::string_view, char> {
  auto format(const Type& value, auto& context) const {
    return std::formatter<std::string_view, char>::format(to_string(value), context);
  }
};
#endif

#if defined(FMT_VERSION) && FMT_VERSION < 100000
template <leasehold::Printable Type>
struct fmt::formatter<Type, char> : fmt::formatter<fmt::string_view, char> {
  auto format(const Type& value, auto& context) const {
    return fmt::formatter<fmt::string_view, char>::format(to_string(value), context);
  }
};
#endif
/// @endcond
