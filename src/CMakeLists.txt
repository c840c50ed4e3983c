configure_file(../cmake/version.hpp.in ${PROJECT_BINARY_DIR}/include/leasehold/version.hpp @ONLY)

add_library(leasehold
  campaign.cpp
  clock.cpp
  elector.cpp
  log.cpp
  options.cpp
  term.cpp
  http/dialer.cpp
  http/pool.cpp
  http/proxy_choice.cpp
  http/reply_parser.cpp
  http/resolver.cpp
  http/stream.cpp
  http/tls.cpp
  http/transport.cpp
  http/tunnel.cpp
  http/url.cpp
  kubernetes/api.cpp
  kubernetes/candidate_store.cpp
  kubernetes/client.cpp
  kubernetes/config_check.cpp
  kubernetes/discovery.cpp
  kubernetes/doctor.cpp
  kubernetes/exec_protocol.cpp
  kubernetes/lease_candidate.cpp
  kubernetes/lease_codec.cpp
  kubernetes/lease_lock.cpp
  kubernetes/load_config.cpp
  kubernetes/names.cpp
  kubernetes/object_client.cpp
  kubernetes/object_codec.cpp
  kubernetes/plugin_credentials.cpp
  kubernetes/status.cpp
  kubernetes/stored_credentials.cpp
  support/async.cpp
  support/child.cpp
  support/json.cpp
  support/rfc3339.cpp
  support/strings.cpp
  support/text_file.cpp
  testing/manual_clock.cpp
  testing/memory_leases.cpp
  testing/memory_store.cpp)
add_library(leasehold::leasehold ALIAS leasehold)

set_target_properties(leasehold PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(leasehold PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> PRIVATE .)
target_link_libraries(leasehold
  PUBLIC leasehold::core Boost::headers Threads::Threads
  PRIVATE OpenSSL::SSL OpenSSL::Crypto)
# By its headers alone, so that the installed package does not ask for it.
target_include_directories(leasehold SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

if(LEASEHOLD_KUBECONFIG)
  target_sources(leasehold PRIVATE kubernetes/kubeconfig.cpp kubernetes/yaml_value.cpp)
  target_link_libraries(leasehold PRIVATE ${LEASEHOLD_YAML_TARGET})
else()
  target_sources(leasehold PRIVATE kubernetes/kubeconfig_disabled.cpp)
endif()

if(LEASEHOLD_CLI)
  add_subdirectory(cli)
endif()
