#!/usr/bin/env bash
# Checks that the groups of a test program leave no test out, and that none is empty.
# Usage: groups.sh PROGRAM TAG...
set -euo pipefail

program=$1 others=
# Catch2 2 exits with the number of tests that it lists.
matching() { { "$program" --list-tests "$1" || true; } | sed -n 's/^\([0-9]*\) matching test case.*/\1/p'; }

for tag in "${@:2}"; do
  others+="~[$tag]"
  if [[ $(matching "[$tag]") != [1-9]* ]]; then
    echo "No test of $program has the tag [$tag]."
    exit 1
  fi
done
if [[ $(matching "$others~[.]") != 0 ]]; then
  "$program" --list-tests "$others~[.]" || true
  echo "Those tests are in no group, so they never run. Tag them, or add their tag in tests/CMakeLists.txt."
  exit 1
fi
