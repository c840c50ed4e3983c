#pragma once

// For the machines of recipes that ask more of a Lease than an election does.

#include <leasehold/core/actions.hpp>

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Delete the Lease if it has the uid and the version of `record`, and pass the outcome to on_reply().
struct Erase {
  RequestId id = 0;
  Delivery delivery{};
  Record record{};
};

/// The same action in another variant, if that has a place for it.
template <class Variant>
std::optional<Variant> action_as(Action action) {
  return std::visit(
      []<class Each>(Each& each) -> std::optional<Variant> {
        if constexpr (std::is_constructible_v<Variant, Each>) {
          return std::move(each);
        } else {
          return std::nullopt;
        }
      },
      action);
}

}  // namespace leasehold::core::detail
