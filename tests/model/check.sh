#!/usr/bin/env bash
# Checks the Spin models exhaustively, and that each of their variants fails as it should. common.pml explains those.
# Usage: check.sh [small|full] [election|deputies|shards]   The default is full, which includes the small sizes.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
size=${1:-full}
only=${2:-}
if [[ ! $size =~ ^(small|full)$ || ! $only =~ ^(|election|deputies|shards)$ || $# -gt 2 ]]; then
  echo "usage: check.sh [small|full] [election|deputies|shards]" >&2
  exit 2
fi
if ! command -v spin >/dev/null || ! command -v gcc >/dev/null; then
  echo "the models need spin and gcc, which ./dev model installs" >&2
  [[ ${CI:-} == true ]] || exit 77
  exit 1
fi

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

most_megabytes=3500
failures=0
model='' optimisation=-O1 limits=(-m300000 -w20)

# Usage: build MODEL SETTING... Makes the verifier, ./pan, for the checks that follow. Fails if MODEL is not wanted.
build() {
  model=$1
  [[ $model == "${only:-$model}" ]] || return 1
  local settings=("${@:2}")
  echo "$model: ${settings[*]}"
  rm -f pan pan.*
  # Every step touches shared state, so partial order reduction would gain nothing. T_REVERSE only changes the order of
  # the search, to one that finds the variants' failures sooner.
  if ! spin "${settings[@]/#/-D}" -a "$here/$model.pml" ||
    ! gcc "$optimisation" -w -DSAFETY -DNOREDUCE -DNOFAIR -DT_REVERSE "-DMEMLIM=$most_megabytes" -o pan pan.c; then
    echo "$model.pml does not build" >&2
    exit 1
  fi
}

# Usage: search VARIANT. With -E, a state in which nothing more can happen is no error.
search() { VARIANT=$1 ./pan -E -n "${limits[@]}" >output 2>&1 || echo "pan: exit status $?" >>output; }

# Usage: report ok|FAILED NAME OUTCOME
report() {
  printf '  %-6s %-34s %9s states %6s s  %s\n' "$1" "$2" "$(awk '/states, stored/ { printf "%d", $1 }' output)" \
    "$(awk '/elapsed time/ { printf "%.1f", $4 }' output)" "$3"
  if [[ $1 != ok ]]; then
    failures=$((failures + 1))
    sed 's/^/    /' output
  fi
}

# The verifier also says "errors: 0", and exits with 0, when it has run out of depth or memory.
check_rules() {
  search 0
  if grep -q '^pan:1:' output; then
    report FAILED "the rules" "do not hold"
  elif grep -qE 'not completed|too small|out of memory|MEMLIM|exit status' output ||
    ! grep -q '^Full statespace search' output || ! grep -q 'errors: 0$' output; then
    report FAILED "the rules" "were not searched completely"
  else
    report ok "the rules" "hold, and the search was complete"
  fi
}

# Prints the name and the number of each.
variants() {
  sed -nE 's/^#define ((broken|excluded|reaches)_[a-z_]+) +\(variant == ([0-9]+)\).*/\1 \3/p' "$here/$model.pml"
}

# Usage: check_variants only|except PATTERN
check_variants() {
  local name number expected outcome side checked=0
  while read -r name number; do
    if [[ $name =~ $2 ]]; then side=only; else side=except; fi
    [[ $side == "$1" ]] || continue
    checked=$((checked + 1))
    case $name in
      reaches_*) expected=reached ;;
      broken_token_*) expected=token_fell ;;
      *) expected=two_terms ;;
    esac
    search "$number"
    # An index out of bounds is reported as a violated assertion too, so the name matters.
    outcome=$(sed -n 's/^pan:1: assertion violated *!(\([a-z_]*\)).*/\1/p' output)
    if [[ $outcome == "$expected" ]]; then
      report ok "$name" "$outcome"
    else
      report FAILED "$name" "should end in $expected"
    fi
  done < <(variants)
  if ((checked == 0)); then
    echo "$model.pml has no variants to check" >&2
    exit 1
  fi
}

# These do harm only through a third replica. That the rules hold at their size is among the full checks.
need_three='new_lease_is_released|witness_goes_by_identity|witness_ignores_version'

if build election REPLICAS=2 VERSIONS=5 TICKS=2; then
  check_rules
  check_variants except "$need_three"
fi
if build election REPLICAS=3 VERSIONS=5 TICKS=1; then check_variants only "$need_three"; fi
if build deputies DEPUTIES=2 WRITES=1 D=2 G=3; then
  check_rules
  check_variants only .
fi
if build shards MEMBERS=2 SESSIONS=3 MORTAL=1 VERSIONS=3 D=2; then
  check_rules
  check_variants only .
fi

if [[ $size == full ]]; then
  optimisation=-O2 limits=(-m3000000 -w25)
  if build election REPLICAS=2 VERSIONS=7 TICKS=3; then check_rules; fi
  if build election REPLICAS=3 VERSIONS=4 TICKS=2; then check_rules; fi
  if build election REPLICAS=3 VERSIONS=5 TICKS=1; then check_rules; fi
  if build deputies DEPUTIES=1 WRITES=3 D=3 G=6; then check_rules; fi
  if build deputies DEPUTIES=2 WRITES=2 D=2 G=4; then check_rules; fi
  if build shards MEMBERS=2 SESSIONS=3 MORTAL=2 VERSIONS=3 D=2; then check_rules; fi
  if build shards MEMBERS=3 SESSIONS=3 MORTAL=1 VERSIONS=4 D=2; then check_rules; fi
fi

if ((failures > 0)); then
  echo "$failures checks FAILED" >&2
  exit 1
fi
