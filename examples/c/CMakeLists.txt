# A project of its own, for an installed leasehold.
cmake_minimum_required(VERSION 3.25)
project(examples C CXX)

find_package(leasehold 0.3 REQUIRED COMPONENTS c)
add_executable(billing billing.c)
target_link_libraries(billing PRIVATE leasehold::c)
set_target_properties(billing PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

find_package(Threads REQUIRED)
add_executable(relay relay.cpp)
target_link_libraries(relay PRIVATE leasehold::c Threads::Threads)
target_compile_options(relay PRIVATE -fno-exceptions)
set_target_properties(relay PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
