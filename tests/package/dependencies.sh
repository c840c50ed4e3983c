#!/usr/bin/env bash
# Tries the newest libraries, where that takes less than a whole build. Exits 77 if one is not here.
# Usage: BOOST_HEADERS=FOLDER dependencies.sh conan
#        NEWEST_OPENSSL=PREFIX dependencies.sh openssl BUILD_FOLDER
#        FORMATTERS=PREFIX dependencies.sh format
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

skip() {
  echo "SKIPPED: $*. ./dev test installs it."
  [[ ${CI:-} == true ]] || exit 77
  exit 1
}

check_conan() {
  [[ -n ${BOOST_HEADERS:-} ]] || skip "BOOST_HEADERS names no Boost"
  command -v conan >/dev/null || skip "there is no conan on PATH"
  local build_type generator expected out profile
  expected=$(grep '^#define BOOST_VERSION ' "$BOOST_HEADERS/boost/version.hpp")
  package_boost_for_conan
  mkdir -p "$scratch/source/packaging"
  cp -r "$top"/{CMakeLists.txt,LICENSE,cmake,include,src} "$scratch/source"
  cp -r "$top/packaging/conan-recipe" "$scratch/source/packaging"
  # Conan gives a package's folders for one configuration only, and the system's Boost must not be taken in its place.
  for pair in Release:Ninja "RelWithDebInfo:Ninja Multi-Config"; do
    build_type=${pair%:*} generator=${pair#*:} out=$scratch/$build_type
    quietly conan install "$scratch/source/packaging/conan-recipe" --no-remote --profile "$scratch/boost.profile" \
      --settings "build_type=$build_type" --conf "tools.cmake.cmaketoolchain:generator=$generator" --output-folder "$out"
    quietly cmake -S "$scratch/source" -B "$out/cmake" -G "$generator" "-DCMAKE_BUILD_TYPE=$build_type" \
      --toolchain "$(find "$out" -name conan_toolchain.cmake)" -DBUILD_TESTING=OFF -DLEASEHOLD_CLI=OFF
    says "LEASEHOLD_${expected#'#define '}" cat "$out/cmake/include/leasehold/version.hpp"
    passed "$generator finds the version of a Boost from Conan"
  done
  # An editable package can be required before it is built.
  quietly conan editable add "$scratch/source/packaging/conan-recipe" --no-remote
  for profile in "$scratch/boost.profile" "$top/packaging/conan-recipe/debian-12.profile"; do
    out=$scratch/user-of-${profile##*/}
    quietly conan install "--requires=leasehold/$version" --no-remote --profile "$profile" --output-folder "$out" \
      --generator CMakeDeps --generator PkgConfigDeps
    says "ssl crypto yaml-cpp" cat "$out"/leasehold-*-data.cmake
    passed "a project with ${profile##*/} links the system's libraries"
  done
}

check_openssl() {
  [[ -n ${NEWEST_OPENSSL:-} ]] || skip "NEWEST_OPENSSL names no OpenSSL"
  local includes=(-isystem "$NEWEST_OPENSSL/include" -I"$top/src" -I"$top/include" -I"$1/include")
  says "openssl-4" c++ -E -P "${includes[@]}" -include openssl/opensslv.h -x c++ <(echo openssl-OPENSSL_VERSION_MAJOR)
  grep -rlE '#include <(openssl/|boost/asio/ssl)' "$top/src" --include='*.cpp' | sed 's/.*/#include "&"/' >"$scratch/all.cpp"
  quietly c++ -std=c++20 -fsyntax-only -Wall -Wextra -Werror -Wno-subobject-linkage "${includes[@]}" "$scratch/all.cpp"
  passed "the $(wc -l <"$scratch/all.cpp") files that use OpenSSL compile with OpenSSL 4"
}

# Debian 12's libstdc++ has no <format>, and its fmt is from before format_as() took strings.
check_format() {
  [[ -n ${FORMATTERS:-} ]] || skip "FORMATTERS names no prefix with fmt and libc++"
  command -v clang++-19 >/dev/null || skip "there is no clang++-19 on PATH"
  formats() {
    quietly "${@:2}" -std=c++20 -DFMT_HEADER_ONLY -I"$top/include" "$top/tests/package/format.cpp" -o "$scratch/format"
    "$scratch/format" || fail "$1 gives another text"
    passed "$1"
  }
  formats "the system's fmt" c++ -DWITH_FMT
  formats "the newest fmt" c++ -DWITH_FMT -isystem "$FORMATTERS/include"
  formats std::format clang++-19 -nostdinc++ -nostdlib++ -isystem "$FORMATTERS/include/c++/v1" \
    -L"$FORMATTERS/lib" -lc++ -lc++abi "-Wl,-rpath,$FORMATTERS/lib"
}

"check_$1" "${@:2}"
