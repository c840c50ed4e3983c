# Optimised in every build type, since its worth is in the number of seeds.
add_executable(simulator
  checker.cpp client_go.cpp cluster.cpp coordinator.cpp faults.cpp fleet.cpp main.cpp network.cpp operator.cpp
  peer_network.cpp rides.cpp run.cpp server.cpp turns.cpp world.cpp ../../src/support/rfc3339.cpp
  ../../src/support/strings.cpp)
target_link_libraries(simulator PRIVATE leasehold::core Threads::Threads OpenSSL::Crypto)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(simulator PRIVATE -O2)

# These include a state machine. Each needs an object file of its own, which mutate.sh replaces.
set(machine_sources group.cpp replica.cpp shards.cpp witness.cpp)
list(APPEND machine_sources once.cpp overload.cpp recipe_run.cpp schedule.cpp sidecar.cpp slots.cpp)
target_sources(simulator PRIVATE ${machine_sources})
set_source_files_properties(${machine_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(GENERATE OUTPUT objects.txt CONTENT "$<JOIN:$<TARGET_OBJECTS:simulator>,\n>\n")

add_test(NAME simulator COMMAND nice -n 19 $<TARGET_FILE:simulator> 30000)
set_tests_properties(simulator PROPERTIES RESOURCE_LOCK processor COST 1000)
add_test(NAME mutants-apply COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mutate.sh --check)
