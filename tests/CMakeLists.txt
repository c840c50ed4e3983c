if(NOT LEASEHOLD_CLI OR NOT LEASEHOLD_KUBECONFIG OR NOT LEASEHOLD_NOMAD)
  message(FATAL_ERROR "The tests need LEASEHOLD_CLI, LEASEHOLD_KUBECONFIG and LEASEHOLD_NOMAD. Turn those on, or pass -DBUILD_TESTING=OFF.")
endif()
find_package(Catch2 CONFIG REQUIRED)

add_subdirectory(simulator)

# Tests mostly wait, so optimising them would only slow the build.
add_compile_options(-O0)
# As in the library, and with the same rule on file-local names.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Tests reach into the library's internals, which a shared build hides.
if(BUILD_SHARED_LIBS)
  add_library(leasehold_static STATIC $<TARGET_OBJECTS:leasehold>)
  target_include_directories(leasehold_static PUBLIC $<TARGET_PROPERTY:leasehold,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(leasehold_static PUBLIC $<TARGET_PROPERTY:leasehold,LINK_LIBRARIES>)
else()
  add_library(leasehold_static ALIAS leasehold)
endif()
add_library(test_internals INTERFACE)
target_include_directories(test_internals INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_internals INTERFACE leasehold_static nlohmann_json::nlohmann_json OpenSSL::SSL)

add_library(test_helpers STATIC
  fuzz/targets.cpp
  helpers/basics.cpp
  helpers/lifetimes.cpp
  helpers/lock_driver.cpp
  helpers/pki.cpp
  helpers/process.cpp
  helpers/sockets.cpp
  helpers/store_contract.cpp)
target_include_directories(test_helpers PUBLIC helpers .)
target_compile_definitions(test_helpers PUBLIC LEASEHOLD_COMMAND="$<TARGET_FILE:leasehold_cli>")
target_link_libraries(test_helpers PUBLIC test_internals Catch2::Catch2)
add_dependencies(test_helpers leasehold_cli)

add_executable(core_tests
  core/election/choosing_test.cpp
  core/election/following_test.cpp
  core/election/leaderless_test.cpp
  core/election/leading_test.cpp
  core/election/trouble_test.cpp
  core/heartbeat/heartbeat_test.cpp
  core/membership/membership_test.cpp)
target_include_directories(core_tests PRIVATE helpers .)
target_link_libraries(core_tests PRIVATE leasehold::core Catch2::Catch2WithMain)
add_test(NAME core COMMAND core_tests)

add_executable(unit_tests
  background/background_elector_test.cpp
  cli/command_test.cpp
  cli/listener_test.cpp
  ../src/cli/listener.cpp
  core/text_test.cpp
  elector/coroutine_test.cpp
  elector/elector_test.cpp
  elector/metrics_test.cpp
  elector/observer_test.cpp
  elector/shared_status_test.cpp
  elector/term_evidence_test.cpp
  fuzz/targets_test.cpp
  http/connection_plan_test.cpp
  http/proxy_choice_test.cpp
  http/request_limiter_test.cpp
  http/tls_test.cpp
  http/transport_test.cpp
  http/url_test.cpp
  stores/common/credentials_test.cpp
  stores/common/names_test.cpp
  stores/common/released_records_test.cpp
  stores/file/file_store_test.cpp
  stores/kubernetes/config/plugin_credentials_test.cpp
  stores/kubernetes/kubeconfig_test.cpp
  stores/kubernetes/lease/candidate_store_test.cpp
  stores/kubernetes/lease/lease_candidate_test.cpp
  stores/kubernetes/lease/lease_codec_test.cpp
  stores/kubernetes/lease/lease_directory_test.cpp
  stores/kubernetes/rest/collection_test.cpp
  stores/kubernetes/rest/shared_watch_test.cpp
  stores/kubernetes/rest/status_test.cpp
  stores/memory/memory_store_test.cpp
  stores/nomad/api_test.cpp
  support/alarm_queue_test.cpp
  support/repeated_warnings_test.cpp
  support/rfc3339_test.cpp
  support/strings_test.cpp
  support/text_file_test.cpp
  testing/manual_term_test.cpp
  testing/sandbox_test.cpp)
set_source_files_properties(../src/cli/listener.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(unit_tests PRIVATE test_helpers Catch2::Catch2WithMain)
target_compile_definitions(unit_tests PRIVATE LEASEHOLD_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/package/0.1.0")
add_test(NAME unit COMMAND unit_tests)

add_library(control_plane STATIC cluster/contest.cpp cluster/control_plane.cpp cluster/nomad_cluster.cpp)
target_link_libraries(control_plane PUBLIC test_helpers)
target_include_directories(control_plane PUBLIC cluster)
target_compile_definitions(control_plane PUBLIC LEASEHOLD_SOURCE="${PROJECT_SOURCE_DIR}"
  LEASEHOLD_PRELOAD="$<TARGET_FILE:preload>" LEASEHOLD_EXAMPLES="${PROJECT_BINARY_DIR}/examples")

add_executable(in_process_tests cluster/in_process.cpp)
target_link_libraries(in_process_tests PRIVATE control_plane Catch2::Catch2WithMain)

add_library(preload MODULE cluster/preload.cpp)
target_link_libraries(preload PRIVATE ${CMAKE_DL_LIBS})

add_executable(host cluster/host.cpp)
target_link_libraries(host PRIVATE leasehold::leasehold OpenSSL::SSL)

add_executable(witness_host cluster/witness_host.cpp)
target_link_libraries(witness_host PRIVATE leasehold::leasehold)

add_executable(cluster_tests
  cluster/access.cpp
  cluster/admission.cpp
  cluster/choosing.cpp
  cluster/coordinated.cpp
  cluster/credentials.cpp
  cluster/election.cpp
  cluster/examples.cpp
  cluster/faults.cpp
  cluster/file_store.cpp
  cluster/hostile_hosts.cpp
  cluster/incidents.cpp
  cluster/kubectl_agreement.cpp
  cluster/many.cpp
  cluster/mixed_releases.cpp
  cluster/nomad.cpp
  cluster/operating.cpp
  cluster/running.cpp
  cluster/second_user.cpp
  cluster/soak.cpp
  cluster/witness.cpp)
target_link_libraries(cluster_tests PRIVATE control_plane Catch2::Catch2WithMain)
target_compile_definitions(cluster_tests PRIVATE LEASEHOLD_HOST="$<TARGET_FILE:host>"
  LEASEHOLD_WITNESS_HOST="$<TARGET_FILE:witness_host>")
add_dependencies(cluster_tests host witness_host preload examples)

add_executable(jobs_tests jobs/once_test.cpp jobs/semaphore_test.cpp jobs/sidecar_test.cpp jobs/slots_test.cpp
  jobs/clients_test.cpp jobs/signals_test.cpp jobs/stores_test.cpp jobs/success_test.cpp)
target_link_libraries(jobs_tests PRIVATE control_plane Catch2::Catch2WithMain)
add_dependencies(jobs_tests preload)

add_executable(shards_tests
  background/background_shards_test.cpp cluster/kinds.cpp cluster/shards.cpp core/shards/placement_test.cpp
  core/shards/shards_machine_test.cpp core/shards/table_codec_test.cpp shards/shards_test.cpp)
target_link_libraries(shards_tests PRIVATE control_plane Catch2::Catch2WithMain)
add_dependencies(shards_tests partitions)
add_test(NAME shards COMMAND shards_tests "~[kubernetes]~[nomad]~[exit]~[kinds]")
# Apart, since it starts threads in a forked child, which TSan does not allow.
add_test(NAME shards-exit COMMAND shards_tests "[exit]")

add_subdirectory(bench)

# Each group starts a control plane of its own, so that they can run side by side.
function(add_cluster_test name)
  add_test(NAME cluster-${name} COMMAND ${ARGN})
  # No test cuts the power, and a disk that a build keeps busy would stall etcd for seconds.
  set_tests_properties(cluster-${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT ETCD_UNSAFE_NO_FSYNC=true)
endfunction()
foreach(group coordinated credentials uncoordinated election faults run access choosing many members nomad nomad-faults
    nomad-raft operating deploy examples restarts upgrade admission hosts-output hosts-life file witness incidents
    mixed-releases)
  add_cluster_test(${group} cluster_tests "[${group}]")
endforeach()
foreach(group semaphore slots once success signals sidecar clients jobs-file jobs-kubernetes jobs-nomad)
  add_cluster_test(${group} jobs_tests "[${group}]")
endforeach()
add_cluster_test(shards shards_tests "[kubernetes]")
add_cluster_test(kinds shards_tests "[kinds]")
add_cluster_test(shards-nomad shards_tests "[nomad]")
add_cluster_test(in-process in_process_tests "~[nomad]")
add_cluster_test(in-process-nomad in_process_tests "[nomad]")

add_test(NAME demo-on-files COMMAND ${PROJECT_SOURCE_DIR}/examples/demo.sh ${PROJECT_BINARY_DIR} files)
add_test(NAME example-local COMMAND local ${PROJECT_BINARY_DIR}/local-leases)
set_tests_properties(example-local PROPERTIES PASS_REGULAR_EXPRESSION "leading, token")
add_test(NAME example-semaphore COMMAND semaphore ${PROJECT_BINARY_DIR}/local-leases)
set_tests_properties(example-semaphore PROPERTIES PASS_REGULAR_EXPRESSION "slot [0-2], token")
add_test(NAME example-unit-test COMMAND unit_test)
add_test(NAME example-shards-test COMMAND shards_test)
if(TARGET with_spdlog)
  add_test(NAME example-spdlog COMMAND with_spdlog)
  set_tests_properties(example-spdlog PROPERTIES PASS_REGULAR_EXPRESSION "\\[info\\] started leading.* lease=billing")
endif()
add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/docs.sh ${PROJECT_SOURCE_DIR})
# These only compute, so they start first and give way to the tests that wait on a clock.
foreach(how installed released fetched headers)
  add_test(NAME package-${how}
    COMMAND nice -n 19 ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${how} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(package-${how} PROPERTIES RESOURCE_LOCK processor COST 1000)
endforeach()
foreach(library conan-boost openssl)
  add_test(NAME package-${library}
    COMMAND nice -n 19 ${CMAKE_CURRENT_SOURCE_DIR}/package/dependencies.sh ${library} ${PROJECT_BINARY_DIR})
  set_tests_properties(package-${library} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp fuzz/targets.cpp)
  target_include_directories(fuzzer PRIVATE helpers .)
  target_link_libraries(fuzzer PRIVATE test_internals)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
