set(LEASEHOLD_HAS_NOMAD ${LEASEHOLD_NOMAD})
configure_file(../cmake/features.hpp.in ${PROJECT_BINARY_DIR}/include/leasehold/features.hpp @ONLY)
configure_file(../cmake/version.hpp.in ${PROJECT_BINARY_DIR}/include/leasehold/version.hpp @ONLY)

add_library(leasehold)
add_library(leasehold::leasehold ALIAS leasehold)

# Most of the build is Asio's and the JSON library's headers, so CMAKE_UNITY_BUILD makes it several times quicker. Each
# part is then one unit, and the files of the library must not reuse a file-local name.
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set_target_properties(leasehold PROPERTIES UNITY_BUILD_MODE GROUP)
endif()
function(leasehold_add_sources part folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.cpp" OUTPUT_VARIABLE files)
  target_sources(leasehold PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${part})
endfunction()

leasehold_add_sources(runtime runtime coroutine driver options runnable term term_set)
leasehold_add_sources(runtime runtime background callback_threads election_thread)
leasehold_add_sources(election recipes/election background_elector background_observer election_driver elector
  elector_control metrics observer shared_status step_down term_evidence term_reporter)
leasehold_add_sources(deputies recipes/deputies datagram deputies peer_address peer_socket ride_out udp_endpoint)
leasehold_add_sources(heartbeat recipes/heartbeat heartbeat)
leasehold_add_sources(jobs recipes/jobs async_jobs blocking_jobs job_rider jobs)
leasehold_add_sources(membership recipes/membership membership)
leasehold_add_sources(report recipes/report deletion judge_many_leases judge_one_lease recipe_leases report)
leasehold_add_sources(semaphore recipes/semaphore background_semaphore semaphore semaphore_control semaphore_driver)
leasehold_add_sources(shards recipes/shards
  background_shards drain shard_group shard_leases shard_work shards shards_control shards_driver shards_metrics shards_state)
leasehold_add_sources(witness recipes/witness instance_folder instance_start release witness)
leasehold_add_sources(http http
  dialer pool proxy_choice reply_parser request_limiter request_text resolver stream tls transport tunnel url)
leasehold_add_sources(support support alarm_queue async child clock cpu_throttling json log rfc3339 strings text_file this_process)
leasehold_add_sources(stores stores/common
  backend label_selector lock names record_codec signed_transport store stored_credentials)
leasehold_add_sources(file stores/file doctor file_store file_watches lease_files versions)
leasehold_add_sources(file support folder folder_events)
leasehold_add_sources(kubernetes stores/kubernetes/config config_check exec_protocol load_config plugin_credentials token_expiry)
leasehold_add_sources(kubernetes stores/kubernetes/rest
  api client collection object_client object_codec shared_watch status watch_stream)
leasehold_add_sources(kubernetes stores/kubernetes/lease
  candidate_store discovery doctor events kubernetes_store lease_candidate lease_codec lease_directory lease_lock metadata)
leasehold_add_sources(testing stores/memory memory_leases memory_store)
leasehold_add_sources(testing testing manual_clock manual_term peer_paths replica sandbox)
if(LEASEHOLD_NOMAD)
  leasehold_add_sources(nomad stores/nomad
    api doctor load_config nomad_store refusal variable_client variable_codec variable_directory variable_lock)
endif()

set_target_properties(leasehold PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# So that a program which links with --gc-sections drops what it does not call.
target_compile_options(leasehold PRIVATE -ffunction-sections -fdata-sections)
target_include_directories(leasehold PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> PRIVATE .)
target_link_libraries(leasehold
  PUBLIC leasehold::core Boost::headers Threads::Threads
  PRIVATE OpenSSL::SSL OpenSSL::Crypto)
# By its headers alone, so that the installed package does not ask for it.
target_include_directories(leasehold SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

if(LEASEHOLD_KUBECONFIG)
  leasehold_add_sources(kubeconfig stores/kubernetes/config kubeconfig yaml_tree yaml_value)
  target_link_libraries(leasehold PRIVATE ${LEASEHOLD_YAML_TARGET})
else()
  leasehold_add_sources(kubeconfig stores/kubernetes/config kubeconfig_disabled)
endif()

# The kit lives in the library, whose internals it needs. A program that does not use it links none of a static one's.
add_library(leasehold_testing INTERFACE)
add_library(leasehold::testing ALIAS leasehold_testing)
set_target_properties(leasehold_testing PROPERTIES EXPORT_NAME testing)
target_link_libraries(leasehold_testing INTERFACE leasehold)

# For whatever has OpenSSL linked into it.
add_library(leasehold_own_openssl OBJECT EXCLUDE_FROM_ALL support/own_openssl.cpp)
set_target_properties(leasehold_own_openssl PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(leasehold_own_openssl PRIVATE cxx_std_20)
target_link_options(leasehold_own_openssl INTERFACE
  LINKER:--wrap=dlopen,--wrap=X509_get_default_cert_file,--wrap=X509_get_default_cert_dir)

if(LEASEHOLD_C)
  add_subdirectory(c)
endif()
if(LEASEHOLD_CLI)
  add_subdirectory(cli)
endif()
