#!/usr/bin/env bash
# Prints the sources of Debian's own that apt uses on this machine, as a sources.list.
set -euo pipefail

# shellcheck disable=SC2016 # apt expands these.
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' 'Origin: Debian' 'Component: main' |
  sort -u | grep . || {
  echo "apt knows no Debian source. Run apt-get update." >&2
  exit 1
}
