# The README's program, as a user would ship it.
add_executable(bench_minimal EXCLUDE_FROM_ALL ../../examples/minimal.cpp)
target_link_libraries(bench_minimal PRIVATE leasehold::leasehold)
target_link_options(bench_minimal PRIVATE -s LINKER:--gc-sections)

add_executable(bench EXCLUDE_FROM_ALL bare.cpp chart.cpp footprint.cpp jobs.cpp main.cpp races.cpp report.cpp scale.cpp
  shards.cpp)
target_link_libraries(bench PRIVATE control_plane Catch2::Catch2WithMain)
target_compile_definitions(bench PRIVATE LEASEHOLD_MINIMAL="$<TARGET_FILE:bench_minimal>"
  LEASEHOLD_GENERATED="${PROJECT_BINARY_DIR}/include" LEASEHOLD_COMPILER="${CMAKE_CXX_COMPILER}")
add_dependencies(bench bench_minimal)
target_compile_options(bench_minimal PRIVATE $<$<CONFIG:Release,MinSizeRel>:-O2>)
target_compile_options(bench PRIVATE $<$<CONFIG:Release,MinSizeRel>:-O1>)
