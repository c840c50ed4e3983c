if(LEASEHOLD_STATIC)
  include(${CMAKE_CURRENT_LIST_DIR}/static_dependencies.cmake)
endif()

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# A parent project may have made these targets itself.
if(NOT TARGET Boost::headers)
  find_package(Boost 1.81 CONFIG REQUIRED)
endif()
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.11 REQUIRED)
endif()
if(LEASEHOLD_KUBECONFIG)
  if(NOT TARGET yaml-cpp::yaml-cpp AND NOT TARGET yaml-cpp)
    find_package(yaml-cpp REQUIRED)
  endif()
  # The target was renamed in 0.8.
  if(TARGET yaml-cpp::yaml-cpp)
    set(LEASEHOLD_YAML_TARGET yaml-cpp::yaml-cpp)
  else()
    set(LEASEHOLD_YAML_TARGET yaml-cpp)
  endif()
endif()

# Asks the compiler which Boost it sees, since -isystem flags can put another before the package's.
block(PROPAGATE LEASEHOLD_BOOST_VERSION LEASEHOLD_BOOST_LIB_VERSION)
  get_target_property(boost_includes Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
  # Conan gives the folders for one configuration, which need not be the one that try_compile() picks.
  string(REGEX REPLACE "\\$<CONFIG:[^>]*>" "1" boost_includes "${boost_includes}")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(compiled
    SOURCES ${CMAKE_CURRENT_LIST_DIR}/boost_version_probe.cpp
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${boost_includes}"
    NO_CACHE
    OUTPUT_VARIABLE output)
  if(NOT output MATCHES "boost-version=([0-9]+)=([0-9_]+)")
    message(FATAL_ERROR "Could not compile <boost/version.hpp>. Install Boost 1.81 or later.\n${output}")
  endif()
  set(LEASEHOLD_BOOST_VERSION ${CMAKE_MATCH_1})
  set(LEASEHOLD_BOOST_LIB_VERSION ${CMAKE_MATCH_2})
endblock()
