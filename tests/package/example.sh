#!/usr/bin/env bash
# Runs an example, which must exit 0 and print what is expected.
# Usage: example.sh PATTERN PROGRAM ARGUMENT...
set -euo pipefail

output=$("${@:2}" 2>&1) || {
  echo "FAILED with code $?: $output"
  exit 1
}
grep -E -- "$1" <<<"$output" || {
  echo "FAILED, with no match for $1: $output"
  exit 1
}
