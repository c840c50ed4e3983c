#!/usr/bin/env bash
# Prints the notices for a static command that was linked against what sysroot.sh put in FOLDER.
# Usage: LEASEHOLD_VERSION=... notices.sh FOLDER
set -euo pipefail

folder=$1 here=$(dirname "$0")
libraries=("the GNU C Library:libc6-dev" "libstdc++ and libgcc:libstdc++-*-dev" OpenSSL:libssl-dev yaml-cpp:libyaml-cpp-dev
  "Boost:libboost*-dev" nlohmann/json:nlohmann-json3-dev CLI11:libcli11-dev)

# Usage: field LIBRARY FORMAT
field() { find "$folder/debs" -name "${1#*:}_*.deb" -exec dpkg-deb --show --showformat="$2" {} \;; }

heading() { printf '\n\n======== %s ========\n\n' "$1"; }

# shellcheck disable=SC2016 # dpkg-deb expands these.
source_format='${source:Package} ${source:Version}' name_format='${Package}'

table=$(for library in "${libraries[@]}"; do
  printf '    %-24s%s\n' "${library%:*}" "$(field "$library" "$source_format")"
done)
text=$(<"$here/notices.txt.in")
text=${text//@VERSION@/$LEASEHOLD_VERSION}
echo "${text/@LIBRARIES@/$table}"

for library in "${libraries[@]}"; do
  heading "${library%:*}"
  "$here/copyright.sh" "$folder/sysroot" "$(field "$library" "$name_format")"
done
for licence in Apache-2.0 LGPL-2.1 GPL-2 GPL-3; do
  heading "$licence"
  cat "$folder/sysroot/usr/share/common-licenses/$licence"
done
