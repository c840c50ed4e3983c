#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/kubernetes/metadata.hpp>

#include "stores/kubernetes/rest/object_codec.hpp"

#include <string>

namespace leasehold::detail {

/// Takes what a decoder of object_codec.hpp has passed, and throws as those do.
core::Record decode_lease(const Json& lease);

/// Whether metadata replaces what the Lease has, or only fills its gaps.
enum class Overwrite : std::uint8_t { no, yes };

/// The body of a PUT, with `metadata` added to what the Lease has.
std::string encode_lease(const core::Record& record, const std::string& name, const Metadata& metadata = {},
                         Overwrite overwrite = Overwrite::yes);

}  // namespace leasehold::detail
