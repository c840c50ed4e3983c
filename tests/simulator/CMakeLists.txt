# Optimised in every build type, since its worth is in the number of seeds.
add_executable(simulator
  checker.cpp client_go.cpp coordinator.cpp fleet.cpp group.cpp main.cpp nemesis.cpp network.cpp operator.cpp
  replica.cpp run.cpp server.cpp stage.cpp world.cpp)
target_link_libraries(simulator PRIVATE leasehold::core Threads::Threads)
target_compile_options(simulator PRIVATE -O2)

add_test(NAME simulator COMMAND simulator 30000)
set_tests_properties(simulator PROPERTIES RESOURCE_LOCK processor)
