#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/status.hpp>

#include <span>
#include <string>

namespace leasehold {

/// The metrics of some electors in Prometheus' text format, version 0.0.4. Take each Status when it is scraped.
///
/// The label `name` is the Lease's own name, or all of Status::lease where two would otherwise share one.
LEASEHOLD_API std::string to_prometheus(std::span<const Status> electors);

/// The same, for one elector.
inline std::string to_prometheus(const Status& elector) { return to_prometheus({&elector, 1}); }

}  // namespace leasehold
