#pragma once

#include "stores/kubernetes/lease/lease_codec.hpp"

namespace test {

inline const leasehold::detail::Expected lease_x{"Lease", "x"};

inline leasehold::core::Record lease_from(std::string_view text) {
  return leasehold::detail::decode_lease(leasehold::detail::decode_object(text, lease_x));
}

}  // namespace test
