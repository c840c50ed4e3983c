#!/usr/bin/env bash
# Runs a command beside a real API server at 127.0.0.1:6443, whose ca.crt and token are in $SERVER_FILES. Both are in
# namespaces of their own, so they have only loopback, and leave no process or mount behind.
# Usage: with_api_server.sh COMMAND...
set -euo pipefail
(($$ == 1)) || exec unshare --net --pid --mount-proc --kill-child "$0" "$@"
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"
export SERVER_FILES=$scratch
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

ip link set lo up
quietly openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=server -out "$scratch/ca.crt" -keyout "$scratch/key" \
  -addext subjectAltName=IP:127.0.0.1,DNS:in-hosts.test,DNS:in-dns.test
openssl rand -hex 16 >"$scratch/token"
echo "$(<"$scratch/token"),check,1,system:masters" >"$scratch/tokens.csv"
etcd --data-dir="$scratch/etcd" --unsafe-no-fsync >"$scratch/etcd.log" 2>&1 &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
  --tls-cert-file="$scratch/ca.crt" --tls-private-key-file="$scratch/key" --token-auth-file="$scratch/tokens.csv" \
  --authorization-mode=RBAC --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
  --service-account-issuer=https://localhost --service-account-key-file="$scratch/key" \
  --service-account-signing-key-file="$scratch/key" >"$scratch/apiserver.log" 2>&1 &

is_ready() { ask_server /api/v1/namespaces/default &>/dev/null; }
await "the API server" "$scratch/apiserver.log" is_ready
"$@"
