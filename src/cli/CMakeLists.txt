find_package(CLI11 2.1 CONFIG REQUIRED)

add_executable(leasehold_cli doctor.cpp elect.cpp events.cpp main.cpp step_down.cpp)
set_target_properties(leasehold_cli PROPERTIES OUTPUT_NAME leasehold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leasehold_cli PRIVATE leasehold::leasehold CLI11::CLI11 nlohmann_json::nlohmann_json)
