#!/usr/bin/env bash
# Runs three replicas, stops one leader, kills the next, and shows who led when. Started by `./dev demo`.
# Usage: demo.sh BUILD_FOLDER real|files
set -euo pipefail

build=$1
scratch=$(mktemp -d)
started=()

clean_up() {
  local running
  running=$(jobs -pr)
  # shellcheck disable=SC2086 # One word per process.
  [[ -z $running ]] || kill -KILL $running || true
  wait
  rm -rf "$scratch"
} 2>/dev/null
trap clean_up EXIT

# Usage: await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 90))
  until "${@:2}"; do
    if ((SECONDS > deadline)); then
      echo "demo: gave up waiting for $1. The logs end:" >&2
      tail -n 5 "$scratch"/*.log >&2
      exit 1
    fi
    sleep 0.1
  done
}

# Below the range that the kernel hands out, and not listened on.
free_port() {
  local port=$((10000 + RANDOM % 20000))
  while (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do port=$((port + 1)); done
  echo "$port"
}

is_ready() { "$build/leasehold" doctor --name demo >"$scratch/doctor.log" 2>&1; }

start_control_plane() {
  local store peer port token
  store=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port) token=$(openssl rand -hex 16)
  openssl genrsa -out "$scratch/accounts.key" 2048 2>/dev/null
  echo "$token,demo,1,system:masters" >"$scratch/tokens.csv"
  etcd --data-dir="$scratch/etcd" --listen-client-urls="$store" --advertise-client-urls="$store" \
    --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" --initial-cluster="default=$peer" \
    >"$scratch/etcd.log" 2>&1 &
  kube-apiserver --etcd-servers="$store" --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port="$port" \
    --cert-dir="$scratch" --token-auth-file="$scratch/tokens.csv" --authorization-mode=RBAC \
    --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=https://localhost \
    --service-account-key-file="$scratch/accounts.key" --service-account-signing-key-file="$scratch/accounts.key" \
    >"$scratch/apiserver.log" 2>&1 &
  export KUBECONFIG=$scratch/kubeconfig
  cat >"$KUBECONFIG" <<END
current-context: demo
clusters: [{name: demo, cluster: {server: "https://127.0.0.1:$port", certificate-authority: apiserver.crt}}]
users: [{name: demo, user: {token: "$token"}}]
contexts: [{name: demo, context: {cluster: demo, user: demo, namespace: default}}]
END
  await "the API server" is_ready
}

# Sets `leader` to the number of a running replica that has started to lead.
find_leader() {
  for leader in "${!started[@]}"; do
    if grep -qs started_leading "$scratch/replica-$leader.log"; then return 0; fi
  done
  return 1
}

# Usage: run_replicas STORE_FLAG...
run_replicas() {
  local number leader step
  for number in 1 2 3; do
    "$build/leasehold" elect "$@" --name demo --id "replica-$number" \
      --lease-duration 3s --renew-deadline 2s --retry-period 500ms --output json \
      > >(stamp "replica-$number" >"$scratch/replica-$number.log") 2>"$scratch/errors-$number.log" &
    started[number]=$!
  done
  for step in TERM:stopped KILL:killed TERM:stopped; do
    await "a leader" find_leader
    sleep 1
    echo "${EPOCHREALTIME//[!0-9]/}000 replica-$leader ${step#*:}" >>"$scratch/events"
    kill "-${step%:*}" "${started[leader]}"
    wait "${started[leader]}" 2>/dev/null || true
    unset "started[leader]"
  done
  sed -n 's/ {.*started_leading.*/ started/p' "$scratch"/replica-*.log >>"$scratch/events"
}

# Puts each line on the same clock as this script's signals.
stamp() {
  local line
  while read -r line; do echo "${EPOCHREALTIME//[!0-9]/}000 $1 $line"; done
}

if [[ $2 == real ]]; then
  echo "Three replicas on a real etcd and $(kube-apiserver --version), with a Lease of 3 s."
  start_control_plane
  run_replicas
else
  echo "No etcd and kube-apiserver were found, so three replicas elect in a directory, with a Lease of 3 s."
  run_replicas --backend file --directory "$scratch"
fi

sort -n "$scratch/events" | awk '
  NR == 1 { zero = $1; printf "\n%-10s %9s %9s  %-8s %s\n", "leader", "from", "until", "then", "gap before it" }
  $3 == "started" { if (leading++) overlap = 1; from = $1; gap = terms++ ? sprintf("%.1f ms", ($1 - until) / 1e6) : "-"; next }
  { leading = 0; until = $1; printf "%-10s %7.3f s %7.3f s  %-8s %s\n", $2, (from - zero) / 1e9, ($1 - zero) / 1e9, $3, gap }
  END {
    if (overlap || terms != 3) { print "\nThat is not three terms in turn."; exit 1 }
    print "\nA leader that is stopped releases the Lease. One that is killed is waited out."
  }'
