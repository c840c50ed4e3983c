# shellcheck shell=bash
# What the checks of the packages share.

here=$(realpath "$(dirname "$0")")
top=$(realpath "$here/../..")
version=$(sed -n 's/^project(leasehold VERSION \([0-9.]*\) .*/\1/p' "$top/CMakeLists.txt")
scratch=$(mktemp -d)
export here top version
trap 'rm -rf --one-file-system "$scratch"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

passed() { echo "ok: $*"; }

# Usage: await WHAT LOG COMMAND...
await() {
  local deadline=$((SECONDS + 60))
  until "${@:3}"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1: $(tail -n 5 "$2")"
    sleep 0.1
  done
}

# Usage: quietly COMMAND... Shows its output only if it fails.
quietly() { "$@" >"$scratch/quiet.log" 2>&1 || fail "$*"$'\n'"$(tail -n 30 "$scratch/quiet.log")"; }

# Usage: says TEXT COMMAND... Whatever its exit code.
says() {
  local said
  said=$("${@:2}" 2>&1) || true
  [[ $said == *"$1"* ]] || fail "expected '$1' from ${*:2}, but it said: $said"
}

# Usage: make_clean_root FOLDER. The least Debian that has apt, of this machine's release.
make_clean_root() {
  "$top/packaging/debian_sources.sh" >"$scratch/sources.list"
  quietly mmdebstrap --variant=apt --aptopt='APT::Install-Recommends "false"' \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$1" "$scratch/sources.list"
}

# Usage: loads_as_in_docker ARCHIVE COMMAND. By manifest.json alone, as Docker's classic store does.
loads_as_in_docker() {
  local store=(buildah --root "$scratch/docker-store" --runroot "$scratch/docker-run" --storage-driver vfs) container
  container=$("${store[@]}" from --quiet "docker-archive:$1:leasehold:$version") || fail "Docker could not load $1"
  cmp "$("${store[@]}" mount "$container")/usr/local/bin/leasehold" "$2"
  quietly "${store[@]}" rmi --all --force
  passed "$(basename "$1") is a Docker archive too"
}

# Makes a Conan package of BOOST_HEADERS, and $scratch/boost.profile, which takes that and Debian's other libraries.
package_boost_for_conan() {
  local release
  release=$(sed -n 's/^#define BOOST_LIB_VERSION "\([0-9]*\)_\([0-9]*\).*/\1.\2/p' "$BOOST_HEADERS/boost/version.hpp")
  export CONAN_HOME=$scratch/conan
  quietly conan profile detect --force
  quietly conan create "$here/boost_recipe.py" --version "$release" --no-remote
  grep -v '^boost/' "$top/packaging/conan-recipe/debian-12.profile" >"$scratch/boost.profile"
}

# Usage: install_wheel FOLDER. Makes the environment $scratch/fresh, which has nothing else.
install_wheel() {
  "$PYTHON_TOOLS/python" -m venv --without-pip "$scratch/fresh"
  quietly "$PYTHON_TOOLS/pip" --python "$scratch/fresh/bin/python" install --no-index --find-links "$1" leasehold
}

# Usage: test_wheel PYTEST_ARGUMENT... Paths are as from the top of the source.
test_wheel() (
  cd "$top" && cp -r --parents python/tests examples/python "$scratch" && cd "$scratch" || exit
  FRESH_PYTHON=$scratch/fresh/bin/python PYTHONPATH=$(echo "$scratch"/fresh/lib/*/site-packages) \
    "$PYTHON_TOOLS/pytest" --quiet --basetemp "$scratch/t" -o faulthandler_timeout=200 "$@"
)

# The functions below are for use under with_api_server.sh.

# Usage: ask_server PATH
ask_server() {
  curl --silent --show-error --fail --noproxy '*' --cacert "$SERVER_FILES/ca.crt" \
    --header "Authorization: Bearer $(<"$SERVER_FILES/token")" "https://127.0.0.1:6443$1"
}

is_held() { [[ $(ask_server /apis/coordination.k8s.io/v1/namespaces/default/leases/billing) =~ \"holderIdentity\":\ ?\"[^\"] ]]; }

# Usage: write_kubeconfig FILE HOST [without-ca]
write_kubeconfig() {
  local authority=''
  [[ -n ${3:-} ]] || authority=", certificate-authority-data: $(base64 -w0 "$SERVER_FILES/ca.crt")"
  cat >"$1" <<END
current-context: check
clusters: [{name: check, cluster: {server: "https://$2:6443"$authority}}]
users: [{name: check, user: {token: "$(<"$SERVER_FILES/token")"}}]
contexts: [{name: check, context: {cluster: check, user: check, namespace: default}}]
END
}

# Usage: leads WHAT COMMAND... The server must show that it takes the Lease billing, and releases it on SIGTERM.
# Meanwhile the command in while_leading, if any, is given its process id.
leads() {
  local log=$scratch/leader.log leader
  : >"$log"
  "${@:2}" >"$log" 2>&1 &
  leader=$!
  await "a leader $1" "$log" grep -qE 'started_leading|^leading' "$log"
  is_held || fail "the server shows no holder $1"
  "${while_leading:-true}" "$leader"
  kill -TERM "$leader"
  wait "$leader" || fail "the leader $1 did not end well: $(<"$log")"
  if is_held; then fail "the Lease was not released $1"; fi
  passed "leads $1"
}
