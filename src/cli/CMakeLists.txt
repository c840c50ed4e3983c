find_package(CLI11 2.1 CONFIG REQUIRED)

add_executable(leasehold_cli
  arguments.cpp doctor.cpp elect.cpp electors.cpp endpoints.cpp event_printer.cpp inheritance.cpp
  history_output.cpp listener.cpp main.cpp members.cpp output.cpp status.cpp step_down.cpp stores.cpp usage.cpp watch.cpp witness.cpp
  shards.cpp shards_doctor.cpp shards_status.cpp
  run/descendants.cpp run/guard_process.cpp run/job.cpp run/run.cpp
  observed_store.cpp sidecar/client_connection.cpp sidecar/sidecar.cpp sidecar/socket_file.cpp)
set_target_properties(leasehold_cli PROPERTIES OUTPUT_NAME leasehold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# For the plumbing in support/, of which it uses only what is whole in a header.
target_include_directories(leasehold_cli PRIVATE ..)
target_link_libraries(leasehold_cli PRIVATE leasehold::leasehold CLI11::CLI11 nlohmann_json::nlohmann_json)

# A smaller program starts sooner.
target_link_options(leasehold_cli PRIVATE LINKER:--gc-sections)

# In a unity build, the two files with a heavy library of their own stay apart.
set_target_properties(leasehold_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(arguments.cpp listener.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
