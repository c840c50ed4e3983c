#!/usr/bin/env bash
# Puts the static command that is in DIST into an archive beside it, which is both an OCI archive and Docker's.
# Usage: LEASEHOLD_VERSION=... SOURCE_DATE_EPOCH=... image.sh ARCHITECTURE SYSROOT DIST
set -euo pipefail

architecture=$1 sysroot=$2 dist=$3 name=leasehold:$LEASEHOLD_VERSION
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
root=$scratch/context/root

install -D "$dist/leasehold-linux-$architecture" "$root/usr/local/bin/leasehold"
install -Dm644 "$dist/leasehold-linux-$architecture.notices.txt" "$root/usr/share/doc/leasehold/notices.txt"
# For a server or a proxy whose certificate is from a public CA.
mkdir -p "$root/etc/ssl/certs"
awk 1 "$sysroot"/usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
install -Dm644 {"$sysroot","$root"}/usr/share/doc/ca-certificates/copyright

# In a store of its own, which leaves the user's images alone.
buildah=(buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs)
"${buildah[@]}" build --quiet --isolation chroot --platform "linux/$architecture" --timestamp "$SOURCE_DATE_EPOCH" \
  --build-arg "VERSION=$LEASEHOLD_VERSION" --file "$(dirname "$0")/Containerfile" --tag "$name" "$scratch/context" >/dev/null
"${buildah[@]}" push --quiet "$name" "oci-archive:$dist/leasehold-image-$architecture.tar:$name"
python3 "$(dirname "$0")/docker_manifest.py" "$dist/leasehold-image-$architecture.tar" "$name"
