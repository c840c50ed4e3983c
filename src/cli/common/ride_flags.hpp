#pragma once

#include <leasehold/ride_out.hpp>

#include "common/flags.hpp"
#include "common/output.hpp"

#include <functional>
#include <string>

namespace leasehold::cli {

/// Takes the Lease's name without its namespace, the event `deputies`, and its sentence.
using DeputiesPrinter = std::function<void(const std::string& lease, Json event, const std::string& sentence)>;

/// What --ride-out and --peer-address come to. Throws Error for bad usage.
RideOut ride_out_from(const RideFlags& flags, const Timings& timings, DeputiesPrinter print = {});

}  // namespace leasehold::cli
