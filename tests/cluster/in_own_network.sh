#!/usr/bin/env bash
# Runs a command as root of a network namespace of its own, which has no route out. Usage: in_own_network.sh COMMAND...
set -euo pipefail
export PATH=$PATH:/usr/sbin
enter=(unshare --net)
((EUID == 0)) || enter+=(--map-root-user)
if ! "${enter[@]}" true; then
  echo "SKIPPED: this machine does not let this user make a network namespace."
  exit 77
fi
LEASEHOLD_OWN_NETWORK=1 exec "${enter[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
