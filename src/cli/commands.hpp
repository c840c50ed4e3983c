#pragma once

#include <leasehold/kubernetes/doctor.hpp>

#include "flags.hpp"

namespace leasehold::cli {

// A command throws Error for what is wrong before it starts.

Exit elect(const CommonFlags& common, const ElectFlags& flags);
Exit step_down(const CommonFlags& common, const StepDownFlags& flags);
Exit doctor(const CommonFlags& common, const DiagnosisOptions& options);

}  // namespace leasehold::cli
