#!/usr/bin/env bash
# Checks that every C++ block in the README and docs/ stands, word for word, in an example that the tests build.
# Usage: docs.sh SOURCE_FOLDER
set -euo pipefail
cd "$1"

examples=$(sed 's/^ *//' examples/*.[ch]pp)
blocks=0
for page in README.md docs/*.md; do
  while IFS= read -r -d $'\f' block; do
    blocks=$((blocks + 1))
    if [[ $examples$'\n' != *"$block"* ]]; then
      printf '%s has C++ that is in no example:\n%s' "$page" "$block" >&2
      exit 1
    fi
  done < <(awk '/^```cpp/ { inside = 1; next } inside && /^```/ { inside = 0; printf "\f" } inside { sub(/^ */, ""); print }' "$page")
done
echo "$blocks blocks checked"
((blocks > 0))
