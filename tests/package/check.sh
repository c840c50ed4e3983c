#!/usr/bin/env bash
# Uses the library from outside the checkout, as a user would.
# Usage: check.sh installed|released|fetched|headers SOURCE_FOLDER BUILD_FOLDER
set -euo pipefail

source_folder=$2 build_folder=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Usage: write_project HOW_TO_GET_LEASEHOLD
write_project() {
  mkdir app
  awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$source_folder/README.md" >app/main.cpp
  cp "$source_folder/examples/own_loop.cpp" app/
  cat >app/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(app CXX)
$1
add_executable(app main.cpp)
target_link_libraries(app PRIVATE leasehold::leasehold)
add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE leasehold::core)
END
}

without_tools=(-G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON --no-warn-unused-cli)

build_app() {
  cmake -S app -B out "${without_tools[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON "$@"
  cmake --build out --parallel "$(nproc)" -- -k 0
}

# Usage: app_says TEXT VARIABLE=VALUE... The cluster tests run the same program against a server.
app_says() {
  local said
  said=$(env -i HOME="$scratch" "${@:2}" /usr/bin/timeout 20 out/app 2>&1) && fail "the program ran with no cluster"
  [[ $said == *"$1"* ]] || fail "expected '$1', but the program said: $said"
}

check_installed() {
  cmake --install "$build_folder" --prefix "$scratch/first"
  mv first moved
  moved/bin/leasehold --version
  if grep -rIl -e "$source_folder" -e "$scratch/first" moved; then fail "the install is not relocatable"; fi

  if grep -r INTERFACE_LINK_OPTIONS moved --include='*.cmake'; then fail "linker flags are imposed"; fi

  write_project "find_package(leasehold REQUIRED)"
  build_app -DCMAKE_PREFIX_PATH="$scratch/moved" -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON
  app_says "no cluster is configured"
  [[ $(out/own_loop) == *"stopped: released" ]] || fail "the core example did not lead and release"

  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$(dirname "$(find moved -name leasehold.pc)") pkg-config --cflags --libs leasehold)"
  c++ -std=c++20 "$source_folder"/examples/{unit_test,thread_pool}.cpp -c "${flags[@]}"
  {
    echo '#include <leasehold/leasehold.hpp>'
    echo "int main() { $(grep -o 'leasehold::BackgroundElector elector{.*};' "$source_folder/README.md") elector.stop(); }"
  } | c++ -std=c++20 -x c++ -fsyntax-only - "${flags[@]}"
  c++ thread_pool.o "${flags[@]}" -o thread_pool
  c++ unit_test.o "${flags[@]}" -o unit_test
  LD_LIBRARY_PATH=$(dirname "$(find moved -name 'libleasehold.*' -print -quit)") ./unit_test

  mkdir -p other/boost
  printf '#define BOOST_VERSION 199900\n#define BOOST_LIB_VERSION "1_999"\n' >other/boost/version.hpp
  if c++ -std=c++20 -fsyntax-only -Iother -Imoved/include app/main.cpp 2>errors; then fail "another Boost was accepted"; fi
  grep -q "but this file is compiled with Boost 1_999" errors || fail "another Boost gave no clear error"

  cmake -S "$source_folder" -B plain "${without_tools[@]}" -DBUILD_TESTING=OFF
  [[ ! -e plain/tests && ! -e plain/examples ]] || fail "BUILD_TESTING=OFF still builds tests"
}

# The archive is `git archive c34263f 'examples/*.[ch]pp' examples/CMakeLists.txt`, and must never change.
check_released() {
  cmake --install "$build_folder" --prefix "$scratch/installed"
  tar -xzf "$source_folder/tests/package/0.2.0/examples.tar.gz"
  cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(released CXX)
find_package(leasehold 0.2 REQUIRED)
add_subdirectory(examples)
END
  cmake -S . -B out "${without_tools[@]}" -DCMAKE_PREFIX_PATH="$scratch/installed"
  cmake --build out --parallel "$(nproc)"
  out/examples/unit_test
  [[ $(out/examples/own_loop) == *"stopped: released" ]] || fail "the core example did not lead and release"
  out/examples/shards_test
}

# Instances of Asio's and the standard library's templates stay visible: both need their statics shared. Of our
# internals, only those that a public header or the command calls are exported.
check_exports() {
  local symbols
  symbols=$(nm --dynamic --defined-only --demangle "$1" | cut -d ' ' -f 3-)
  grep -q '^leasehold::BackgroundElector::wait_for_term' <<<"$symbols" || fail "the API is not exported"
  if grep -E '^(leasehold::(.*::)?detail::[A-Za-z_:]*[(<]|nlohmann::|boost::beast::)' <<<"$symbols" |
    grep -vE '^leasehold::(testing::)?detail::(start_sleep|start_run|start_next_term|start_once|start_while_leading|executor_of|abandon)\(' | grep -vE '^leasehold::[A-Z][A-Za-z:_]*\('; then
    fail "internals are exported"
  fi
}

check_headers() {
  local includes=(-I"$source_folder/include" -I"$build_folder/include") header
  find "$source_folder/include" -name detail -prune -o -name '*.hpp' -print0 |
    xargs -0 -P "$(nproc)" -I HEADER c++ -std=c++20 -fsyntax-only "${includes[@]}" -include HEADER -x c++ /dev/null
  for header in file/store kubernetes/store nomad/store step_down shard_group format background_elector background_observer background_semaphore background_shards kubernetes/lease nomad/variable metrics testing/manual_term testing/sandbox; do
    if c++ -std=c++20 -M "${includes[@]}" -x c++ "$source_folder/include/leasehold/$header.hpp" | grep boost/; then
      fail "$header.hpp includes Boost"
    fi
  done
}

check_fetched() {
  # A repository of the files as they are now, committed or not.
  mkdir origin
  cp -r "$source_folder"/{CMakeLists.txt,LICENSE,cmake,examples,include,src,tests} origin/
  git -C origin init -q -b main
  git -C origin add .
  git -C origin -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -q -m snapshot

  write_project "include(FetchContent)
FetchContent_Declare(leasehold GIT_REPOSITORY file://$scratch/origin GIT_TAG main)
FetchContent_MakeAvailable(leasehold)"
  cmake -S app -B out "${without_tools[@]}" -DBUILD_TESTING=ON -DBUILD_SHARED_LIBS=ON
  [[ -z $(find out -name Unity) ]] || fail "a unity build was forced"
  build_app -DCMAKE_UNITY_BUILD=ON
  app_says "no cluster is configured"
  check_exports out/_deps/leasehold-build/libleasehold.so
  for extra in tests examples src/c src/cli; do
    [[ ! -e out/_deps/leasehold-build/$extra ]] || fail "FetchContent built $extra"
  done

  build_app -DLEASEHOLD_KUBECONFIG=OFF -DLEASEHOLD_NOMAD=OFF -DCMAKE_DISABLE_FIND_PACKAGE_yaml-cpp=ON
  app_says "LEASEHOLD_KUBECONFIG=OFF" KUBECONFIG=app/CMakeLists.txt
  app_says "automountServiceAccountToken" KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=1
  [[ $(ldd out/app) != *yaml* ]] || fail "yaml-cpp is still linked"
  [[ $(nm --demangle out/_deps/leasehold-build/libleasehold.so) != *NomadApi* ]] || fail "Nomad is still built"
}

"check_$1"
