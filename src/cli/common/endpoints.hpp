#pragma once

#include <leasehold/status.hpp>

#include "common/listener.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::cli {

/// What --listen serves. `names` are those of the Leases, and `usual` is the one that a path without a name means.
Answer answer_request(std::string_view path, const std::vector<std::string>& names, const std::vector<Status>& statuses,
                      std::size_t usual);

}  // namespace leasehold::cli
