include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leasehold)
get_target_property(LEASEHOLD_LIBRARY_TYPE leasehold TYPE)

install(TARGETS leasehold leasehold_core leasehold_testing EXPORT leasehold-targets)
if(NOT LEASEHOLD_NOMAD)
  set(without_nomad PATTERN nomad EXCLUDE)
endif()
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE PATTERN leasehold.h EXCLUDE ${without_nomad})
install(FILES LICENSE TYPE DOC)
install(EXPORT leasehold-targets NAMESPACE leasehold:: DESTINATION ${package_dir})

if(LEASEHOLD_CLI)
  if(LEASEHOLD_LIBRARY_TYPE STREQUAL "SHARED_LIBRARY")
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(leasehold_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  endif()
  install(TARGETS leasehold_cli)
endif()

configure_package_config_file(cmake/leasehold-config.cmake.in leasehold-config.cmake INSTALL_DESTINATION ${package_dir})
# A later release keeps every earlier program working.
write_basic_package_version_file(leasehold-config-version.cmake COMPATIBILITY AnyNewerVersion)
set(package_files ${PROJECT_BINARY_DIR}/leasehold-config.cmake ${PROJECT_BINARY_DIR}/leasehold-config-version.cmake)
install(FILES ${package_files} DESTINATION ${package_dir})

# Relative to the file itself, so that the install can be moved.
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_includes ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pkgconfig_requires "")
if(LEASEHOLD_LIBRARY_TYPE STREQUAL "STATIC_LIBRARY")
  set(pkgconfig_requires "Requires: libssl libcrypto")
  if(LEASEHOLD_KUBECONFIG)
    string(APPEND pkgconfig_requires " yaml-cpp")
  endif()
endif()
configure_file(cmake/leasehold.pc.in leasehold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/leasehold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# `cmake --install --component c` installs this part alone.
if(LEASEHOLD_C)
  install(TARGETS leasehold_c EXPORT leasehold-c-targets COMPONENT c)
  install(FILES include/leasehold/leasehold.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/leasehold COMPONENT c)
  install(EXPORT leasehold-c-targets NAMESPACE leasehold:: DESTINATION ${package_dir} COMPONENT c)
  install(FILES ${package_files} DESTINATION ${package_dir} COMPONENT c)
  configure_file(cmake/leasehold-c.pc.in leasehold-c.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/leasehold-c.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT c)
endif()
