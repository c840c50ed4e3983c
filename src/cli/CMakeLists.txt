find_package(CLI11 2.1 CONFIG REQUIRED)

add_executable(leasehold_cli
  arguments.cpp delete.cpp drain.cpp elect.cpp main.cpp members.cpp shards.cpp step_down.cpp witness.cpp
  doctor/doctor.cpp doctor/recipe_findings.cpp watch/watch.cpp
  status/group_output.cpp status/history_output.cpp status/lease_output.cpp status/status.cpp status/survey.cpp
  common/electors.cpp common/endpoints.cpp common/event_printer.cpp common/inheritance.cpp common/listener.cpp
  common/output.cpp common/ride_flags.cpp common/stores.cpp common/usage.cpp
  run/descendants.cpp run/guard_process.cpp run/job.cpp run/run.cpp run/run_flags.cpp run/signals.cpp
  sidecar/client_connection.cpp sidecar/client_socket.cpp sidecar/shard_sidecar.cpp sidecar/sidecar.cpp
  sidecar/socket_file.cpp)
set_target_properties(leasehold_cli PROPERTIES OUTPUT_NAME leasehold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Of the library's sources it can reach only the plumbing in support/, and links only what is whole in a header.
set(plumbing ${CMAKE_CURRENT_BINARY_DIR}/plumbing)
file(MAKE_DIRECTORY ${plumbing})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/support ${plumbing}/support SYMBOLIC)
target_include_directories(leasehold_cli PRIVATE . ${plumbing})
target_link_libraries(leasehold_cli PRIVATE leasehold::leasehold CLI11::CLI11 nlohmann_json::nlohmann_json)

# A smaller program starts sooner.
target_link_options(leasehold_cli PRIVATE LINKER:--gc-sections)

if(LEASEHOLD_STATIC)
  target_sources(leasehold_cli PRIVATE static_link.cpp)
  set_source_files_properties(static_link.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(leasehold_cli PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # glibc warns that getaddrinfo and gethostbyname load the host's modules. static_link.cpp sees that they load none.
  target_link_options(leasehold_cli PRIVATE -static-pie)
  target_link_libraries(leasehold_cli PRIVATE leasehold_own_openssl)
  # Packed relocations keep the cost of a random address small. Older linkers have them only for x86.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_link_options(leasehold_cli PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endif()

# It is one unit, but for the two files with a heavy library of their own.
set_target_properties(leasehold_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(arguments.cpp common/listener.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
