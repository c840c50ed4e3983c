#!/usr/bin/env bash
# Checks that every block of code in the README and docs/ stands, word for word, in an example that the tests run.
# Usage: docs.sh SOURCE_FOLDER
set -euo pipefail
cd "$1"

# Usage: check LANGUAGE EXAMPLE...
check() {
  local examples page block blocks=0
  examples=$(sed 's/^ *//' "${@:2}")
  for page in README.md docs/*.md; do
    # Its own tests take its blocks from the page.
    [[ $1:$page != python:docs/sidecar.md ]] || continue
    while IFS= read -r -d $'\f' block; do
      blocks=$((blocks + 1))
      if [[ $examples$'\n' != *"$block"* ]]; then
        printf '%s has code that is in no example:\n%s' "$page" "$block" >&2
        exit 1
      fi
    done < <(awk -v fence='```'"$1" '$0 == fence { inside = 1; next } inside && /^```/ { inside = 0; printf "\f" }
      inside { sub(/^ */, ""); print }' "$page")
  done
  echo "$blocks blocks of $1 checked"
  ((blocks > 0))
}

check cpp examples/*.[ch]pp
check c examples/c/*.c
check python examples/python/*.py
