foreach(name async_scheduled coroutine forwarding local minimal on_nomad partitions rolling_upgrade scheduled semaphore
  thread_pool)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE leasehold::leasehold)
endforeach()

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE leasehold::core)

foreach(name outbox_test ride_out_test schedule_test shards_test unit_test)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE leasehold::testing)
endforeach()

find_package(SQLite3)
if(SQLite3_FOUND)
  foreach(name fencing outbox)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE leasehold::leasehold SQLite::SQLite3)
  endforeach()
endif()

find_package(spdlog CONFIG)
if(spdlog_FOUND)
  add_executable(with_spdlog with_spdlog.cpp)
  target_link_libraries(with_spdlog PRIVATE leasehold::testing spdlog::spdlog)
endif()

add_custom_target(examples)
get_directory_property(programs BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM programs examples)
add_dependencies(examples ${programs})
if(NOT CMAKE_BUILD_TYPE STREQUAL "None")
  # They mostly wait, so optimising them would only slow the build.
  set_property(TARGET ${programs} APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()
