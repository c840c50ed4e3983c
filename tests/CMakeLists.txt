if(NOT LEASEHOLD_C OR NOT LEASEHOLD_CLI OR NOT LEASEHOLD_KUBECONFIG OR NOT LEASEHOLD_NOMAD)
  message(FATAL_ERROR "The tests need LEASEHOLD_C, LEASEHOLD_CLI, LEASEHOLD_KUBECONFIG and LEASEHOLD_NOMAD. Turn those on, or pass -DBUILD_TESTING=OFF.")
endif()
find_package(Catch2 CONFIG REQUIRED)

add_subdirectory(model)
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

add_library(test_basics STATIC helpers/basics.cpp helpers/process.cpp)
target_include_directories(test_basics PUBLIC helpers .)
target_link_libraries(test_basics PUBLIC test_internals Catch2::Catch2)

add_library(test_helpers STATIC
  fuzz/targets.cpp helpers/lifetimes.cpp helpers/lock_driver.cpp helpers/pki.cpp helpers/sockets.cpp
  helpers/store_contract.cpp)
target_compile_definitions(test_helpers PUBLIC LEASEHOLD_COMMAND="$<TARGET_FILE:leasehold_cli>")
target_link_libraries(test_helpers PUBLIC test_basics)
add_dependencies(test_helpers leasehold_cli)

# NAME_tests has every test in the folders, so that no file can be left off a list.
function(add_test_program name)
  list(TRANSFORM ARGN APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_basics Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND ${name}_tests "~[long]~[.]")
  set_tests_properties(${name} PROPERTIES LABELS serverless TIMEOUT 900)
  add_dependencies(serverless_tests ${name}_tests)
endfunction()
add_custom_target(serverless_tests)

file(GLOB recipes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/recipes ${PROJECT_SOURCE_DIR}/src/recipes/*)
foreach(recipe ${recipes})
  add_test_program(${recipe} recipes/${recipe})
endforeach()
# Under a sanitizer these would take minutes, and shorter tests run the same code.
foreach(recipe deputies shards)
  add_test(NAME ${recipe}-long COMMAND ${recipe}_tests "[long]")
endforeach()
add_test_program(runtime runtime testing)
add_test_program(plumbing cli fuzz http stores support)
add_test_program(c c)
target_link_libraries(c_tests PRIVATE leasehold::c)

# The library for C as it is packaged, from the same objects.
leasehold_add_c_library(packaged_c)
leasehold_carry_libraries(packaged_c)
target_link_libraries(packaged_c PRIVATE -l:libyaml-cpp.a -l:libssl.a -l:libcrypto.a)

target_sources(plumbing_tests PRIVATE ../src/cli/common/listener.cpp)
set_source_files_properties(../src/cli/common/listener.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(plumbing_tests PRIVATE ../src/cli)
target_link_libraries(plumbing_tests PRIVATE test_helpers)
target_compile_definitions(plumbing_tests PRIVATE LEASEHOLD_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/package/0.1.0")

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

file(GLOB cluster_sources CONFIGURE_DEPENDS cluster/*_test.cpp)
add_executable(cluster_tests ${cluster_sources})
target_link_libraries(cluster_tests PRIVATE control_plane Catch2::Catch2WithMain)
target_compile_definitions(cluster_tests PRIVATE LEASEHOLD_HOST="$<TARGET_FILE:host>"
  LEASEHOLD_WITNESS_HOST="$<TARGET_FILE:witness_host>" LEASEHOLD_PACKAGED_C="$<TARGET_FILE:packaged_c>")
add_dependencies(cluster_tests packaged_c host witness_host preload examples)

add_subdirectory(bench)

# Each group starts a control plane of its own, so that they can run side by side.
function(add_cluster_test name)
  add_test(NAME cluster-${name} COMMAND ${ARGN})
  # No test cuts the power, and a disk that a build keeps busy would stall etcd for seconds.
  set_tests_properties(cluster-${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT ETCD_UNSAFE_NO_FSYNC=true)
endfunction()
set(groups coordinated credentials uncoordinated election faults run access choosing many members nomad nomad-faults
  nomad-raft operating deploy examples restarts upgrade admission hosts-output hosts-life file witness incidents
  mixed-releases slots once success signals sidecar clients jobs-file jobs-kubernetes jobs-nomad shards-file
  shards-sidecar shards-kubernetes shards-nomad kinds ride-out schedule on-call monitoring bindings)
foreach(group ${groups})
  add_cluster_test(${group} cluster_tests "[${group}]")
endforeach()
add_cluster_test(partitions ${CMAKE_CURRENT_SOURCE_DIR}/cluster/in_own_network.sh $<TARGET_FILE:cluster_tests> "[partitions]")
add_test(NAME layout-groups
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout/groups.sh $<TARGET_FILE:cluster_tests> ${groups} partitions)
add_test(NAME layout-includes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout/includes.py ${PROJECT_SOURCE_DIR})
add_cluster_test(in-process in_process_tests "~[nomad]")
add_cluster_test(in-process-nomad in_process_tests "[nomad]")
set_tests_properties(cluster-in-process cluster-in-process-nomad PROPERTIES LABELS in-process)

add_test(NAME demo-on-files COMMAND ${PROJECT_SOURCE_DIR}/examples/demo.sh ${PROJECT_BINARY_DIR} files)
set(example ${CMAKE_CURRENT_SOURCE_DIR}/package/example.sh)
add_test(NAME example-local COMMAND ${example} "leading, token" $<TARGET_FILE:local> ${PROJECT_BINARY_DIR}/local-leases)
add_test(NAME example-semaphore
  COMMAND ${example} "slot [0-2], token" $<TARGET_FILE:semaphore> ${PROJECT_BINARY_DIR}/local-leases)
foreach(name scheduled async_scheduled)
  add_test(NAME example-${name}
    COMMAND ${example} "report for [0-9]+, token" $<TARGET_FILE:${name}> ${PROJECT_BINARY_DIR}/${name}-leases)
endforeach()
add_test(NAME example-schedule-test COMMAND schedule_test)
add_test(NAME example-unit-test COMMAND unit_test)
add_test(NAME example-outbox-test COMMAND outbox_test)
add_test(NAME example-ride-out-test COMMAND ride_out_test)
add_test(NAME example-shards-test COMMAND shards_test)
if(TARGET with_spdlog)
  add_test(NAME example-spdlog COMMAND ${example} "\\[info\\] started leading.* lease=billing" $<TARGET_FILE:with_spdlog>)
endif()
add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/docs.sh ${PROJECT_SOURCE_DIR})
add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/python.sh $<TARGET_FILE:packaged_c>
  $<TARGET_FILE:leasehold_cli> python/tests examples/python --ignore python/tests/test_servers.py)
set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
add_test(NAME package-c COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/c.sh ${PROJECT_BINARY_DIR} $<TARGET_FILE:packaged_c>)
# These only compute, so they start first and give way to the tests that wait on a clock.
foreach(how installed released fetched headers)
  add_test(NAME package-${how}
    COMMAND nice -n 19 ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${how} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(package-${how} PROPERTIES RESOURCE_LOCK processor COST 1000)
endforeach()
foreach(library conan openssl format)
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
