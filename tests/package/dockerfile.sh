#!/usr/bin/env bash
# Builds the example Dockerfile on the image. A clean root stands in for its base, so that no registry is needed.
# Usage: dockerfile.sh DIST
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"

buildah=(buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot

make_clean_root "$scratch/base"
quietly "${buildah[@]}" from --name base scratch
quietly "${buildah[@]}" add base "$scratch/base" /
quietly "${buildah[@]}" commit base debian:12-slim
quietly "${buildah[@]}" pull "oci-archive:$1/leasehold-image-$(dpkg --print-architecture).tar"
quietly "${buildah[@]}" build --pull-never --tag billing "$top/examples/deploy"
quietly "${buildah[@]}" from --pull-never --name billing billing
says "65532 ran" "${buildah[@]}" run billing -- \
  leasehold run --backend file --directory /tmp/leases --name billing -- sh -c "echo \$(id -u) ran"
passed "the example Dockerfile builds, and its image runs a command while it leads"
