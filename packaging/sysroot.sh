#!/usr/bin/env bash
# Unpacks Debian's newest libraries into FOLDER/sysroot, and keeps their packages in FOLDER/debs. This machine's own may
# lack security updates, and the cross compiler's glibc never gets them. If any has changed, FOLDER/build is removed.
# Usage: sysroot.sh ARCHITECTURE FOLDER
set -euo pipefail

architecture=$1 folder=$(realpath -m "$2") gcc=$(g++ -dumpversion)
packages=(libc6 libc6-dev linux-libc-dev "gcc-$gcc-base" libgcc-s1 "libgcc-$gcc-dev" "libstdc++-$gcc-dev" libssl3 libssl-dev
  libyaml-cpp-dev libboost1.81-dev nlohmann-json3-dev libcli11-dev ca-certificates base-files)

# With a state of its own, apt needs no root and leaves this machine's architectures alone.
private_apt() {
  apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)" \
    -o "Dir::State=$folder/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$folder/apt" \
    -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=- "$@"
}

mkdir -p "$folder/apt/lists/partial"
"$(dirname "$0")/debian_sources.sh" >"$folder/apt/sources.list"
private_apt update --error-on=any
wanted=$(cd "$folder/apt" && private_apt download --print-uris "${packages[@]}" | cut -d ' ' -f 2 | sort)
[[ ! -e $folder/unpacked || $(<"$folder/unpacked") != "$wanted" ]] || exit 0

rm -rf "${folder:?}"/{unpacked,debs,sysroot,build}
mkdir "$folder"/{debs,sysroot}
cd "$folder/debs"
private_apt download "${packages[@]}"
for package in *.deb; do dpkg-deb --extract "$package" ../sysroot; done
# Links such as libm.so name absolute paths, which would lead out of the sysroot.
# shellcheck disable=SC2016 # The inner shell expands these.
find ../sysroot -type l -lname '/*' -printf '%l\0%p\0' | xargs -0 -n 2 sh -c 'ln -sfnr "../sysroot$0" "$1"'
echo "$wanted" >../unpacked
