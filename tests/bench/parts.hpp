#pragma once

#include <chrono>
#include <filesystem>

namespace bench {

// Each prints a table.

void race_on_kubernetes(const std::filesystem::path& chart);
void race_on_nomad();
void race_sidecars_and_slots();
void race_on_files();
void race_with_witness();
void race_releases();
void measure_rides();
void measure_schedules();
void measure_status();
void measure_python();
void measure_releases();
void measure_footprint();
void hold_a_thousand(std::chrono::seconds time);
void measure_growth();
void measure_shards();
void measure_largest_groups();
void measure_shard_troubles();
void measure_overload();
void measure_crowded_agent();

}  // namespace bench
