# CI turns these into errors with CMAKE_COMPILE_WARNING_AS_ERROR.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # When optimising, g++ 12 raises these falsely inside std::string's concatenation and std::variant's moves.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
