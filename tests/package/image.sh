#!/usr/bin/env bash
# Runs each image as a Pod would: as its own user, on a read-only root, with a service account.
# Usage: image.sh DIST
set -euo pipefail
[[ -n ${SERVER_FILES:-} ]] || exec "$(dirname "$0")/with_api_server.sh" "$0" "$@"
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

dist=$1 root=$scratch/root
buildah=(buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs)

setting() { "${buildah[@]}" inspect --type image --format "$1" "leasehold:$version"; }

is_not_root() { [[ $(stat -c %u "/proc/$1") != 0 ]] || fail "the image runs as root"; }

mkdir "$root"
for pair in amd64:x86_64 arm64:aarch64; do
  architecture=${pair%:*}
  loads_as_in_docker "$dist/leasehold-image-$architecture.tar" "$dist/leasehold-linux-$architecture"
  quietly "${buildah[@]}" pull --arch "$architecture" "oci-archive:$dist/leasehold-image-$architecture.tar"
  says "linux/$architecture" setting '{{.OCIv1.OS}}/{{.OCIv1.Architecture}}'
  user=$(setting '{{.OCIv1.Config.User}}')
  [[ $user =~ ^[1-9][0-9]*:[1-9][0-9]*$ ]] || fail "the user '$user' would not pass runAsNonRoot"
  program=$(setting '{{index .OCIv1.Config.Env 0}}/{{index .OCIv1.Config.Entrypoint 0}}')
  program=("${program#PATH=}")

  files=$("${buildah[@]}" mount "$("${buildah[@]}" from --pull-never --arch "$architecture" "leasehold:$version")")
  cmp "$files${program[0]}" "$dist/leasehold-linux-$architecture"
  cmp "$files/usr/share/doc/leasehold/notices.txt" "$dist/leasehold-linux-$architecture.notices.txt"
  (($(grep -c 'BEGIN CERTIFICATE' "$files/etc/ssl/certs/ca-certificates.crt") > 50)) || fail "the image lacks public CAs"

  install -Dm644 -t "$files/var/run/secrets/kubernetes.io/serviceaccount" "$SERVER_FILES"/{ca.crt,token}
  if [[ $architecture != "$(dpkg --print-architecture)" ]]; then
    cp "$(command -v "qemu-${pair#*:}-static")" "$files/qemu"
    program=(/qemu "${program[0]}")
  fi
  mount --bind -o ro "$files" "$root"
  while_leading=is_not_root leads "from the $architecture image, as $user on a read-only root" \
    env -i KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443 "$(command -v chroot)" --userspec="$user" "$root" \
    "${program[@]}" elect --name billing --namespace default --output json
  umount "$root"
done

if grep -rhoE '\bleasehold:[0-9][0-9.]*' "$top/examples/deploy" | grep -vxF "leasehold:$version"; then
  fail "examples/deploy names another image than leasehold:$version"
fi
