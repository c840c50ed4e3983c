#!/usr/bin/env bash
# Builds the source archive as a user would, with no unity build, in which a file can lack an include unnoticed.
# Usage: source.sh DIST
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

tar -xzf "$1/leasehold-$version.tar.gz" -C "$scratch" --strip-components=1
quietly cmake -S "$scratch" -B "$scratch/build" -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None
quietly cmake --build "$scratch/build" --parallel "$(nproc)"
quietly cmake --install "$scratch/build" --prefix "$scratch/installed"
says "leasehold $version" "$scratch/installed/bin/leasehold" --version
passed "the source archive builds file by file"
