#!/usr/bin/env bash
# Installs the Debian packages in a clean root, and uses them there.
# Usage: debian.sh DIST
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

if [[ $1 == --lead-in ]]; then
  write_kubeconfig "$2/kubeconfig" 127.0.0.1
  leads "as the Debian command" chroot "$2" leasehold elect --name billing --output json --kubeconfig /kubeconfig
  leads "as the README's program" env KUBECONFIG=/kubeconfig chroot "$2" /app/build/app
  exit
fi

dist=$1 root=$scratch/root

inside() {
  # shellcheck disable=SC2016 # For the inner shell.
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
    unshare --pid --mount --kill-child sh -ec 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"' "$root" "$@"
}

# Usage: bash_offers WORD...
bash_offers() {
  # shellcheck disable=SC2016 # For the inner shell.
  inside bash -c 'source /usr/share/bash-completion/bash_completion; _completion_loader leasehold
    COMP_WORDS=(leasehold "$@") COMP_CWORD=$#; _leasehold; echo "<${COMPREPLY[*]}>"' bash "$@"
}

fish_offers() { inside fish -c "complete --do-complete 'leasehold $1'"; }

# Usage: zsh_completes TYPED EXPECTED. It completes only on a terminal.
zsh_completes() {
  # shellcheck disable=SC2016 # For the inner shell.
  quietly timeout 20 env "FPATH_TO_ADD=$root/usr/share/zsh/vendor-completions" zsh -fc 'zmodload zsh/zpty; zpty shell zsh -fi
    zpty -w shell "fpath+=(\$FPATH_TO_ADD); autoload compinit; compinit -uD; leasehold() { print -r -- got:\$*:; }"
    zpty -w shell "leasehold $1"; zpty -r -m shell said "*got:[a-z]*:*"; print -r -- $said; [[ $said == *"got:$2:"* ]]' zsh "$1"$'\t' "$2"
}

# Every flag that --help shows, found in another way than the generators find them.
check_every_flag() {
  local command flag manual in_bash in_fish
  manual=$(inside env MANWIDTH=200 man leasehold)
  for command in $(inside leasehold --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'); do
    [[ $manual == *"leasehold $command "* ]] || fail "the manual lacks $command"
    in_bash=$(bash_offers "$command" --) in_fish=$(fish_offers "$command --")
    for flag in $(inside leasehold "$command" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u); do
      grep -qE -- "^ +(-., )?$flag( |$)" <<<"$manual" || fail "the manual lacks $flag"
      [[ $in_bash == *[\<\ ]"$flag"[\ \>]* ]] || fail "bash does not complete $command $flag"
      [[ $in_fish == *"$flag"$'\t'* ]] || fail "fish does not complete $command $flag"
    done
  done
}

check_command() {
  quietly inside apt-get install -y "/$(basename "$dist"/leasehold_*.deb)"
  says "leasehold $version" inside leasehold --version
  says "token 1" inside leasehold run --backend file --directory /tmp/leases --name billing -- sh -c "echo token \$LEASEHOLD_TOKEN"
  passed "the command runs with only what its package depends on"

  quietly inside apt-get install -y man-db bash-completion fish
  check_every_flag
  says "<step-down>" bash_offers ste
  says "<nomad>" bash_offers run --backend n
  says "<text json>" bash_offers status --output =
  says "</etc/passwd" bash_offers status --kubeconfig = /etc/pass
  says "nomad" fish_offers "run --backend n"
  zsh_completes "ste" "step-down"
  zsh_completes "run --backend=n" "run --backend=nomad"
  zsh_completes "run --no-w" "run --no-wait"
  zsh_completes "run -- whoam" "run -- whoami"
  passed "the manual page, and completion in bash, fish and zsh"
}

check_library() {
  quietly inside apt-get install -y "/$(basename "$dist"/libleasehold-dev_*.deb)" g++ cmake make pkgconf
  mkdir "$root/app"
  awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$top/README.md" >"$root/app/main.cpp"
  cat >"$root/app/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.25)
project(app CXX)
find_package(leasehold 0.1 REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE leasehold::leasehold)
END
  quietly inside cmake -S /app -B /app/build
  quietly inside cmake --build /app/build
  quietly inside sh -c "g++ -std=c++20 /app/main.cpp \$(pkg-config --cflags --libs leasehold) -o /app/by-pkg-config"
  passed "the README's program builds with CMake and with pkg-config"
}

# The project has no address yet.
quietly lintian --allow-root --fail-on error,warning --suppress-tags bogus-mail-host "$dist"/*.deb
passed lintian
make_clean_root "$root"
cp "$dist"/*.deb "$root/"
quietly inside apt-get update
check_command
check_library
"$here/with_api_server.sh" "$0" --lead-in "$root"
