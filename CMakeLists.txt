cmake_minimum_required(VERSION 3.25)
project(leasehold VERSION 0.3.0 DESCRIPTION "Leader election on Kubernetes, Nomad and local files" LANGUAGES CXX)

option(LEASEHOLD_KUBECONFIG "Read kubeconfig files, which needs yaml-cpp" ON)
option(LEASEHOLD_NOMAD "Build the back end for HashiCorp Nomad" ON)
option(LEASEHOLD_CLI "Build the leasehold command, which needs CLI11" ${PROJECT_IS_TOP_LEVEL})
option(LEASEHOLD_C "Build the shared library for C, older C++ and Python" ${PROJECT_IS_TOP_LEVEL})
option(LEASEHOLD_STATIC "Link every dependency into the command and the library for C" OFF)
option(LEASEHOLD_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and examples, which need Catch2" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    # Its time goes to the kernel and OpenSSL, so a small build is no slower.
    set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  include(cmake/warnings.cmake)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(leasehold_core INTERFACE)
add_library(leasehold::core ALIAS leasehold_core)
set_target_properties(leasehold_core PROPERTIES EXPORT_NAME core)
target_compile_features(leasehold_core INTERFACE cxx_std_20)
target_include_directories(leasehold_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_subdirectory(src)

if(LEASEHOLD_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
