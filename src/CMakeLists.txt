set(LEASEHOLD_HAS_NOMAD ${LEASEHOLD_NOMAD})
configure_file(../cmake/features.hpp.in ${PROJECT_BINARY_DIR}/include/leasehold/features.hpp @ONLY)
configure_file(../cmake/version.hpp.in ${PROJECT_BINARY_DIR}/include/leasehold/version.hpp @ONLY)

add_library(leasehold)
add_library(leasehold::leasehold ALIAS leasehold)

# Most of the build is Asio's and the JSON library's headers, so each part is compiled as one unit. The files of the
# library must not reuse a file-local name.
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(leasehold PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endif()
function(leasehold_add_part folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.cpp" OUTPUT_VARIABLE files)
  target_sources(leasehold PRIVATE ${files})
  string(REPLACE "." "elector" group ${folder})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
endfunction()

leasehold_add_part(.
  background background_elector background_observer campaign clock coroutine election_thread elector elector_control log membership
  metrics observer options runner scoreboard term)
leasehold_add_part(http
  dialer pool proxy_choice reply_parser resolver seats signed_transport stored_credentials stream tls transport tunnel url)
leasehold_add_part(kubernetes
  api candidate_store client collection config_check discovery doctor events exec_protocol heartbeat lease_candidate
  lease_codec lease_directory lease_lock load_config metadata names object_client object_codec plugin_credentials
  shared_watch status)
leasehold_add_part(support async child json record_codec rfc3339 strings text_file this_process)
leasehold_add_part(testing manual_clock manual_term memory_leases memory_store sandbox)
if(LEASEHOLD_NOMAD)
  leasehold_add_part(nomad api doctor load_config refusal variable_client variable_codec variable_directory variable_lock)
endif()

set_target_properties(leasehold PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Its time goes to the kernel and OpenSSL, so it is made small. A program drops what it does not call.
target_compile_options(leasehold PRIVATE $<$<CONFIG:Release>:-Os> -ffunction-sections -fdata-sections)
# All but Term::valid().
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set_source_files_properties(clock.cpp term.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
target_link_options(leasehold PUBLIC LINKER:--gc-sections)
target_include_directories(leasehold PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> PRIVATE .)
target_link_libraries(leasehold
  PUBLIC leasehold::core Boost::headers Threads::Threads
  PRIVATE OpenSSL::SSL OpenSSL::Crypto)
# By its headers alone, so that the installed package does not ask for it.
target_include_directories(leasehold SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

if(LEASEHOLD_KUBECONFIG)
  target_sources(leasehold PRIVATE kubernetes/kubeconfig.cpp kubernetes/yaml_tree.cpp kubernetes/yaml_value.cpp)
  set_source_files_properties(kubernetes/kubeconfig.cpp kubernetes/yaml_tree.cpp kubernetes/yaml_value.cpp PROPERTIES UNITY_GROUP kubeconfig)
  target_link_libraries(leasehold PRIVATE ${LEASEHOLD_YAML_TARGET})
else()
  target_sources(leasehold PRIVATE kubernetes/kubeconfig_disabled.cpp)
endif()

# The kit lives in the library, whose internals it needs. A program that does not use it links none of a static one's.
add_library(leasehold_testing INTERFACE)
add_library(leasehold::testing ALIAS leasehold_testing)
set_target_properties(leasehold_testing PROPERTIES EXPORT_NAME testing)
target_link_libraries(leasehold_testing INTERFACE leasehold)

if(LEASEHOLD_CLI)
  add_subdirectory(cli)
endif()
