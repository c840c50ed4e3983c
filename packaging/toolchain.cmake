# Compiles for LEASEHOLD_PROCESSOR, such as aarch64, against the CMAKE_SYSROOT that sysroot.sh has made.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LEASEHOLD_PROCESSOR)
# The sysroot has too few shared libraries to link CMake's trial programs.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${LEASEHOLD_PROCESSOR})
set(CMAKE_LIBRARY_ARCHITECTURE ${LEASEHOLD_PROCESSOR}-linux-gnu)
set(CMAKE_CXX_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-g++)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# Debian's compilers look among their own libraries before they look in a sysroot.
file(GLOB gcc_libraries ${CMAKE_SYSROOT}/usr/lib/gcc/${CMAKE_LIBRARY_ARCHITECTURE}/*)
set(CMAKE_CXX_STANDARD_LIBRARIES "-B${gcc_libraries} -B${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

# Asio's errors name their header, and would give away where this was built.
add_compile_options(-ffile-prefix-map=${CMAKE_SYSROOT}=)
