# Optimised in every build type, since its worth is in the number of seeds.
add_executable(simulator
  checker.cpp client_go.cpp cluster.cpp coordinator.cpp faults.cpp fleet.cpp group.cpp main.cpp network.cpp
  operator.cpp replica.cpp run.cpp server.cpp world.cpp)
target_link_libraries(simulator PRIVATE leasehold::core Threads::Threads)
target_compile_options(simulator PRIVATE -O2)

add_test(NAME simulator COMMAND simulator 30000)
set_tests_properties(simulator PROPERTIES RESOURCE_LOCK processor)
