cmake_minimum_required(VERSION 3.25)
project(lead_once CXX)

find_package(leasehold REQUIRED CONFIG)

add_executable(lead_once lead_once.cpp)
target_link_libraries(lead_once PRIVATE leasehold::leasehold leasehold::core leasehold::testing)
