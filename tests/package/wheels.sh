#!/usr/bin/env bash
# Runs the tests of the Python package on this machine's wheel, and has the other one lead under qemu-user.
# Usage: wheels.sh DIST
set -euo pipefail
# shellcheck source=tests/package/checking.sh
source "$(dirname "$0")/checking.sh"
dist=$1 foreign=arm64 processor=aarch64
[[ $(uname -m) == x86_64 ]] || foreign=amd64 processor=x86_64

if [[ -z ${SERVER_FILES:-} ]]; then
  install_wheel "$dist"
  test_wheel python/tests examples/python --ignore python/tests/test_servers.py
  "$top/packaging/debian_sources.sh" >"$scratch/sources.list"
  quietly mmdebstrap --variant=extract "--architectures=$foreign" --include=python3,libgcc-s1 \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$scratch/root" "$scratch/sources.list"
  quietly "$PYTHON_TOOLS/pip" install --no-index --find-links "$dist" --platform "manylinux_2_34_$processor" \
    --only-binary :all: --target "$scratch/root/wheel" leasehold
  cp "$(command -v "qemu-$processor-static")" "$scratch/root/qemu"
  "$here/with_api_server.sh" "$0" "$dist" "$scratch"
  exit
fi

lead='import leasehold, signal
signal.signal(signal.SIGTERM, lambda *_: elector.stop())
with leasehold.Elector("billing") as elector:
    elector.run(lambda term: print("leading", flush=True) or term.idle_for())'
write_kubeconfig "$2/root/kubeconfig" 127.0.0.1
leads "from this machine's wheel" env "KUBECONFIG=$2/root/kubeconfig" "$2/fresh/bin/python" -c "$lead"
leads "from the wheel for $processor" env -i KUBECONFIG=/kubeconfig PYTHONPATH=/wheel "$(command -v chroot)" "$2/root" \
  /qemu /usr/bin/python3 -c "$lead"

tar -xzf "$dist/leasehold-c-$version-linux-$(dpkg --print-architecture).tar.gz" -C "$scratch" --strip-components=1
quietly cmake -S "$top/examples/c" -B "$scratch/out" "-DCMAKE_PREFIX_PATH=$scratch"
quietly cmake --build "$scratch/out"
leads "from the archive for C" env "KUBECONFIG=$2/root/kubeconfig" \
  bash -c "exec $scratch/out/billing 2> >(sed -u s/^sending/leading/)"
