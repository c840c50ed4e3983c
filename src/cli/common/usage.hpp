#pragma once

#include "common/flags.hpp"

#include <chrono>
#include <string>
#include <string_view>

namespace leasehold::cli {

// These throw Error for bad usage, with no need for a server.

void check_name(const CommonFlags& common, std::string_view name);
void check_choice(const CommonFlags& common, const Choice& choice);
/// `what` is a flag that only Kubernetes has.
void refuse_outside_kubernetes(const CommonFlags& common, bool used, const std::string& what);
void check_common(const CommonFlags& common);
void check_timings(const Timings& timings, const RideOut& ride_out = {});
void check_above_zero(const std::string& flag, std::chrono::nanoseconds value);

}  // namespace leasehold::cli
