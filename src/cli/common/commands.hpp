#pragma once

#include "common/flags.hpp"

namespace leasehold::cli {

// Each command is known by its flags. It throws Error for what is wrong before it starts.

Exit execute(const CommonFlags& common, const ElectFlags& flags);
Exit execute(const CommonFlags& common, const RunFlags& flags);
Exit execute(const CommonFlags& common, const ShardsFlags& flags);
Exit execute(const CommonFlags& common, const DrainFlags& flags);
Exit execute(const CommonFlags& common, const StatusFlags& flags);
Exit execute(const CommonFlags& common, const WatchFlags& flags);
Exit execute(const CommonFlags& common, const MembersFlags& flags);
Exit execute(const CommonFlags& common, const StepDownFlags& flags);
Exit execute(const CommonFlags& common, const WitnessFlags& flags);
Exit execute(const CommonFlags& common, const DoctorFlags& flags);
Exit execute(const CommonFlags& common, const DeleteFlags& flags);

}  // namespace leasehold::cli
