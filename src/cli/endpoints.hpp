#pragma once

#include <leasehold/elector.hpp>

#include "cli/listener.hpp"

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::cli {

/// What --listen serves. `names` are those of the electors' Leases. Safe from any thread.
Answer answer_request(std::string_view path, const std::vector<std::string>& names,
                      const std::deque<Elector>& electors);

}  // namespace leasehold::cli
