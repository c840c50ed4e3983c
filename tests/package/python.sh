#!/usr/bin/env bash
# Packs a wheel, installs it in a fresh environment outside the checkout, and runs some of python/tests on that.
# Usage: python.sh LIBRARY COMMAND PYTEST_ARGUMENT...
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"
[[ -n ${PYTHON_TOOLS:-} ]] || exit 77

LEASEHOLD_VERSION=$version "$top/packaging/wheel.sh" "linux_$(uname -m)" "$scratch" "$1" "$2"
install_wheel "$scratch"
test_wheel "${@:3}"
