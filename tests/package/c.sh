#!/usr/bin/env bash
# Uses the C API from outside the checkout, with none of the C++ library's dependencies.
# Usage: c.sh BUILD_FOLDER PACKAGED_LIBRARY
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"
cd "$scratch"
warnings=(-Wall -Wextra -Wpedantic -Wconversion -Werror)

quietly cmake --install "$1" --prefix first
mv first whole
quietly cmake --install "$1" --prefix alone --component c
for compile in "cc -x c -std=c99" "c++ -x c++ -std=c++11 -fno-exceptions -fno-rtti" "clang-19 -x c -std=c99"; do
  $compile "${warnings[@]}" -fsyntax-only -Ialone/include -include leasehold/leasehold.h /dev/null
done

declared=$(grep -oE '^[a-z].* leasehold_[a-z_]+\(' alone/include/leasehold/leasehold.h | grep -oE 'leasehold_[a-z_]+\(' | tr -d '(' | sort)
for library in "$(find alone -name libleasehold_c.so.1)" "$2"; do
  diff <(echo "$declared") <(nm --dynamic --defined-only --format=just-symbols "$library" | sort) ||
    fail "$library does not export just what the header declares"
done
if readelf --dynamic "$2" | grep NEEDED | grep -vE 'lib(c|m|gcc_s)\.so|ld-linux'; then fail "the packaged library needs more"; fi

for prefix in whole alone; do
  quietly cmake -S "$top/examples/c" -B "$prefix-out" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/$prefix" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,OpenSSL,yaml-cpp}=ON "-DCMAKE_"{C,CXX}"_FLAGS=${warnings[*]}"
done
quietly cmake --build whole-out
quietly cmake --build alone-out --target billing
says "relaying shard 3, token" whole-out/relay leases 3

# A project in C alone need not name the component.
mkdir plain
printf 'cmake_minimum_required(VERSION 3.25)\nproject(plain C)\nfind_package(leasehold REQUIRED)
add_executable(billing %s)\ntarget_link_libraries(billing leasehold::c)\n' "$top/examples/c/billing.c" >plain/CMakeLists.txt
quietly cmake -S plain -B plain/out -DCMAKE_PREFIX_PATH="$scratch/whole" -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON

libraries=$(dirname "$(find "$scratch/alone" -name libleasehold_c.so)")
read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs leasehold-c)"
cc -std=c99 "$top/examples/c/billing.c" "${flags[@]}" "-Wl,-rpath,$libraries" -o billing
./billing leases 2>first.log &
first=$!
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$scratch"' EXIT
await "the first leader" first.log grep -q "sending invoices" first.log
alone-out/billing leases 2>second.log &
kill -TERM "$first"
wait "$first" || fail "the first leader did not end well: $(<first.log)"
await "the second leader" second.log grep -q "sending invoices" second.log
