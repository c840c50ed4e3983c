add_executable(bench EXCLUDE_FROM_ALL bare.cpp chart.cpp footprint.cpp jobs.cpp main.cpp overload.cpp python.cpp
  races.cpp releases.cpp report.cpp rides.cpp scale.cpp schedules.cpp shard_troubles.cpp shards.cpp)
target_link_libraries(bench PRIVATE control_plane Catch2::Catch2WithMain)
target_compile_definitions(bench PRIVATE
  LEASEHOLD_BUILD="${PROJECT_BINARY_DIR}" LEASEHOLD_COMPILER="${CMAKE_CXX_COMPILER}")
target_compile_options(bench PRIVATE $<$<CONFIG:Release,MinSizeRel>:-O1>)
