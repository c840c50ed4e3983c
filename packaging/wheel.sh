#!/usr/bin/env bash
# Packs python/leasehold, the library for C and the command as a wheel, and checks one that claims to be manylinux.
# Usage: LEASEHOLD_VERSION=... PYTHON_TOOLS=... wheel.sh PLATFORM DIST LIBRARY COMMAND [NOTICES]
set -euo pipefail

platform=$1 dist=$2 top=$(dirname "$0")/.. name=leasehold-$LEASEHOLD_VERSION
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

install -Dm644 -t "$root/leasehold" "$top"/python/leasehold/{*.py,py.typed}
install -m755 "$3" "$root/leasehold/libleasehold_c.so.1"
install -Dm755 "$4" "$root/$name.data/scripts/leasehold"
install -Dm644 -t "$root/$name.dist-info/licenses" "$top/LICENSE" "${@:5}"
sed "s/@VERSION@/$LEASEHOLD_VERSION/" "$top/python/METADATA.in" >"$root/$name.dist-info/METADATA"
printf 'Wheel-Version: 1.0\nGenerator: leasehold\nRoot-Is-Purelib: false\nTag: py3-none-%s\n' "$platform" \
  >"$root/$name.dist-info/WHEEL"
"$PYTHON_TOOLS/wheel" pack --dest-dir "$dist" "$root" >/dev/null

if [[ $platform == manylinux* ]]; then
  verdict=$("$PYTHON_TOOLS/auditwheel" show "$dist/$name-py3-none-$platform.whl" | tr '\n' ' ')
  if [[ $verdict != *"consistent with the following platform tag: \"$platform\""* ]]; then
    echo "auditwheel does not find that the wheel is $platform: $verdict" >&2
    exit 1
  fi
fi
