#pragma once

#include <iosfwd>
#include <string_view>

namespace leasehold {

/// One of this library's types that has a to_string(), such as its enums, Leader and TermEnd.
template <class Type>
concept Printable = requires(const Type& value) {
  is_of_leasehold(value);
  to_string(value);
};

/// Only argument-dependent lookup finds this, which keeps other libraries' types from being Printable.
template <class Type>
void is_of_leasehold(const Type&);

/// Writes to_string().
template <class Traits, Printable Type>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Type& value) {
  return stream << to_string(value);
}

/// For fmt 10 and later. For earlier ones, and for `std::format`, include format.hpp.
template <Printable Type>
auto format_as(const Type& value) {
  return to_string(value);
}

namespace core {
using leasehold::format_as;
using leasehold::is_of_leasehold;
using leasehold::operator<<;
}  // namespace core

namespace detail {

/// The name of an enumerator, from the names of all in order.
template <class Enum, class... Names>
constexpr std::string_view name_among(Enum value, Names... names) {
  std::string_view found = "unknown";
  int index = 0;
  ((found = index++ == static_cast<int>(value) ? names : found), ...);
  return found;
}

}  // namespace detail
}  // namespace leasehold
