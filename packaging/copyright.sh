#!/usr/bin/env bash
# Prints the copyright notice of a Debian package that is unpacked or installed in ROOT.
# Usage: copyright.sh ROOT PACKAGE
set -euo pipefail

file=$1/usr/share/doc/$2/copyright
if [[ $2 == libboost* ]]; then
  # The whole is 2 MB, and lists the authors of every Boost library. The licence asks for no names with object code.
  awk -v RS= '/^License: BSL-1.0\n/ { print; found = 1 } END { exit !found }' "$file"
else
  cat "$file"
fi
