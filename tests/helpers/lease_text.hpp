#pragma once

#include "stores/kubernetes/lease/lease_codec.hpp"

namespace test {

inline const leasehold::detail::Expected lease_x{"Lease", "x"};

inline leasehold::core::Record lease_from(std::string_view text) {
  leasehold::detail::ObjectParser parser;
  return leasehold::detail::decode_lease(decode_object(text, lease_x, parser)->json);
}

}  // namespace test
