#!/usr/bin/env bash
# Makes the Conan package from the source archive, and runs its test package: with the system's libraries, and then
# with another Boost.
# Usage: BOOST_HEADERS=FOLDER conan.sh DIST
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

export CONAN_HOME=$scratch/conan
recipe=$scratch/leasehold-$version/packaging/conan-recipe

tar -xzf "$1/leasehold-$version.tar.gz" -C "$scratch"
quietly conan profile detect
quietly conan create "$recipe" --no-remote --profile "$recipe/debian-12.profile"
grep -q "leasehold $version led" "$scratch/quiet.log" || fail "the test package did not lead"
passed "the Conan recipe and its test package"

package_boost_for_conan
quietly conan create "$recipe" --no-remote --profile "$scratch/boost.profile"
grep -q "leasehold $version led" "$scratch/quiet.log" || fail "the test package did not lead with Conan's Boost"
passed "the same with a Boost from Conan"
