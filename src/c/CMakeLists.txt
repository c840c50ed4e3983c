add_library(leasehold_c_objects OBJECT
  boundary.cpp control.cpp event_queue.cpp open.cpp option_reader.cpp recipe.cpp sandbox.cpp store.cpp term.cpp)
set_target_properties(leasehold_c_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(leasehold_c_objects PRIVATE -ffunction-sections -fdata-sections)
target_include_directories(leasehold_c_objects PRIVATE .. ${PROJECT_BINARY_DIR}/include)
target_link_libraries(leasehold_c_objects PRIVATE leasehold::core Boost::headers)

# It holds the whole of leasehold, and shows only the C API. The caller links OpenSSL and yaml-cpp.
function(leasehold_add_c_library name)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${name} SHARED $<TARGET_OBJECTS:leasehold_c_objects> $<TARGET_OBJECTS:leasehold>)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME leasehold_c SOVERSION 1 LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)
  target_include_directories(${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # With nodelete, dlclose() cannot take the code from under its threads.
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()

# For one that is linked with the archives of those two.
function(leasehold_carry_libraries name)
  target_sources(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/own_libraries.cpp)
  target_link_libraries(${name} PRIVATE leasehold_own_openssl)
  # libgcc_s stays shared: every glibc system has it, and its archive would need a newer glibc.
  target_link_options(${name} PRIVATE -static-libstdc++ LINKER:-z,defs)
endfunction()

leasehold_add_c_library(leasehold_c)
add_library(leasehold::c ALIAS leasehold_c)
set_target_properties(leasehold_c PROPERTIES EXPORT_NAME c LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leasehold_c PRIVATE OpenSSL::SSL OpenSSL::Crypto ${LEASEHOLD_YAML_TARGET})
if(LEASEHOLD_STATIC)
  leasehold_carry_libraries(leasehold_c)
endif()
