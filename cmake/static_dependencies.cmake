# Has dependencies.cmake take the archives of OpenSSL and yaml-cpp.
if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "LEASEHOLD_STATIC needs the static library. Turn BUILD_SHARED_LIBS off.")
endif()
if(OPENSSL_SSL_LIBRARY MATCHES "\\.so$")
  message(FATAL_ERROR "This build folder has already found the shared OpenSSL. Use a new one for LEASEHOLD_STATIC.")
endif()

set(OPENSSL_USE_STATIC_LIBS ON)

# Debian ships the archive, but its CMake package names only the shared library.
if(LEASEHOLD_KUBECONFIG AND NOT TARGET yaml-cpp::yaml-cpp AND NOT TARGET yaml-cpp)
  find_library(LEASEHOLD_YAML_ARCHIVE libyaml-cpp.a REQUIRED)
  find_path(LEASEHOLD_YAML_HEADERS yaml-cpp/yaml.h REQUIRED)
  add_library(yaml-cpp STATIC IMPORTED)
  set_target_properties(yaml-cpp PROPERTIES
    IMPORTED_LOCATION ${LEASEHOLD_YAML_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES ${LEASEHOLD_YAML_HEADERS})
endif()
