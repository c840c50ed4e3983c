#!/usr/bin/env bash
# Runs each static command in a root that has nothing else, the foreign one under qemu-user.
# Usage: static.sh DIST
set -euo pipefail
[[ -n ${SERVER_FILES:-} ]] || exec "$(dirname "$0")/with_api_server.sh" "$0" "$@"
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

dist=$1 root=$scratch/root native=$(dpkg --print-architecture)
elect=(elect --name billing --output json --kubeconfig /kubeconfig)
doctor=(doctor --name billing --kubeconfig /kubeconfig)

# Usage: empty_root HOST [without-ca]. Sets `leasehold` to what runs the command there.
empty_root() {
  rm -rf "$root"
  install -D "$dist/leasehold-linux-$architecture" "$root/leasehold"
  write_kubeconfig "$root/kubeconfig" "$@"
  leasehold=(env -i "$(command -v chroot)" "$root" /leasehold)
  if [[ $architecture != "$native" ]]; then
    cp "$(command -v "qemu-$processor-static")" "$root/qemu"
    leasehold=(env -i "$(command -v chroot)" "$root" /qemu /leasehold)
  fi
}

# Usage: put PATH <CONTENT
put() { install -Dm644 /dev/stdin "$root$1"; }

check_names() {
  empty_root 127.0.0.1
  says "leasehold $version" "${leasehold[@]}" --version
  leads "on $architecture in an empty root" "${leasehold[@]}" "${elect[@]}"

  empty_root in-hosts.test
  put /etc/resolv.conf <<<"nameserver 127.0.0.53"
  says "was not resolved" "${leasehold[@]}" "${doctor[@]}"
  put /etc/hosts <<<"127.0.0.1 in-hosts.test"
  leads "on $architecture by a name in /etc/hosts" "${leasehold[@]}" "${elect[@]}"

  write_kubeconfig "$root/kubeconfig" in-dns.test
  leads "on $architecture by a name in DNS" "${leasehold[@]}" "${elect[@]}"
  put /etc/nsswitch.conf <<<"hosts: mdns4_minimal [NOTFOUND=return] resolve myhostname"
  leads "on $architecture where nsswitch.conf names only modules" "${leasehold[@]}" "${elect[@]}"
}

check_system_roots() {
  local path
  empty_root 127.0.0.1 without-ca
  says "counts as self-signed" "${leasehold[@]}" "${doctor[@]}"
  for path in /etc/ssl/certs/{ca-certificates.crt,1a2b3c4d.0} /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem; do
    empty_root 127.0.0.1 without-ca
    put "$path" <"$SERVER_FILES/ca.crt"
    leads "on $architecture with the CA in $path" "${leasehold[@]}" "${elect[@]}"
  done
}

maps_no_library() { ! grep '\.so' "/proc/$1/maps" || fail "the static command has loaded a library"; }

# In this machine's root, which has a module to load.
check_openssl_modules() {
  write_kubeconfig "$scratch/kubeconfig" 127.0.0.1
  printf '%s\n' openssl_conf=top '[top]' providers=list '[list]' default=on legacy=on '[on]' activate=1 >"$scratch/openssl.cnf"
  while_leading=maps_no_library leads "on $architecture where openssl.cnf names a provider" \
    env "OPENSSL_CONF=$scratch/openssl.cnf" "$dist/leasehold-linux-$architecture" elect --name billing --output json \
    --kubeconfig "$scratch/kubeconfig"
}

# Usage: as_init COMMAND... In the root, as process 1.
as_init() {
  # The guard starts itself again, so the kernel must know of qemu. In a user namespace, since Linux 6.7, only we see that.
  # shellcheck disable=SC2016 # For the inner shell.
  unshare --map-root-user --pid --mount --kill-child sh -ec '
    mount -t proc proc "$0/proc"
    if [ -e "$0/qemu" ]; then
      mount -t binfmt_misc none "$0/proc/sys/fs/binfmt_misc"
      cat "$1" >"$0/proc/sys/fs/binfmt_misc/register"
    fi
    shift
    exec env -i "$(command -v chroot)" "$0" "$@"' "$root" "/usr/lib/binfmt.d/qemu-$processor.conf" "$@"
}

check_run() {
  local run=(/leasehold run --name billing --kubeconfig /kubeconfig --log-level error --) said code=0
  empty_root 127.0.0.1 without-ca
  put /etc/pki/tls/certs/ca-bundle.crt <"$SERVER_FILES/ca.crt"
  cp "$(command -v busybox)" "$root/"
  mkdir "$root/proc"
  if [[ -e $root/qemu ]] && ! unshare --map-root-user --mount mount -t binfmt_misc none "$root/proc" 2>/dev/null; then
    echo "SKIPPED: run on $architecture, since this kernel has no binfmt_misc for a user namespace"
    return
  fi
  said=$(as_init "${run[@]}" /busybox env 2>"$scratch/run.log" | grep -oE '^[A-Za-z_]+=' | sort | tr -d '\n')
  [[ $said == LEASEHOLD_IDENTITY=LEASEHOLD_LEASE=LEASEHOLD_TOKEN= ]] || fail "the command under run was given $said: $(<"$scratch/run.log")"
  # shellcheck disable=SC2016 # For the inner shell.
  as_init "${run[@]}" /busybox sh -c 'trap "exit 7" TERM; kill 1; while :; do /busybox sleep 1; done' &>/dev/null || code=$?
  ((code == 7)) || fail "run as process 1 ended with $code, and not with its command's code after SIGTERM"
  if is_held; then fail "run did not release the Lease"; fi
  passed "runs a command on $architecture as process 1, and adds only its own variables"
}

check_notices() {
  local text notices=$dist/leasehold-linux-$architecture.notices.txt
  for text in "glibc 2." "gcc-" "openssl 3." "yaml-cpp 0." "Boost Software License" "nlohmann-json3 3." "cli11 2." \
    "GNU LESSER GENERAL PUBLIC LICENSE" "GCC RUNTIME LIBRARY EXCEPTION"; do
    grep -qF "$text" "$notices" || fail "$notices lacks '$text'"
  done
  passed "the notices for $architecture"
}

python3 "$here/name_server.py" >"$scratch/dns.log" 2>&1 &
await "the name server" "$scratch/dns.log" grep -qs listening "$scratch/dns.log"
for pair in amd64:x86_64 arm64:aarch64; do
  architecture=${pair%:*} processor=${pair#*:}
  check_names
  check_system_roots
  [[ $architecture != "$native" ]] || check_openssl_modules
  check_run
  check_notices
  if grep -qaF "$top/" "$dist/leasehold-linux-$architecture"; then fail "the command holds the path of this checkout"; fi
done
