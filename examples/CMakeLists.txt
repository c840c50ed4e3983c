foreach(name in_memory minimal rolling_upgrade worker)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE leasehold::leasehold)
endforeach()

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE leasehold::core)
