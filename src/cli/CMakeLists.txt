find_package(CLI11 2.1 CONFIG REQUIRED)

add_executable(leasehold_cli
  arguments.cpp backend.cpp descendants.cpp doctor.cpp elect.cpp electors.cpp endpoints.cpp event_printer.cpp guard.cpp
  inheritance.cpp job.cpp
  listener.cpp main.cpp members.cpp output.cpp run.cpp status.cpp step_down.cpp watch.cpp)
set_target_properties(leasehold_cli PROPERTIES OUTPUT_NAME leasehold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# For the plumbing in support/, of which it uses only what is whole in a header.
target_include_directories(leasehold_cli PRIVATE ..)
target_link_libraries(leasehold_cli PRIVATE leasehold::leasehold CLI11::CLI11 nlohmann_json::nlohmann_json)

# As the library is, and with the same rule on file-local names. Nothing here is hot, and a smaller program starts sooner.
set_target_properties(leasehold_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(leasehold_cli PRIVATE $<$<CONFIG:Release>:-Os>)
