# shellcheck shell=bash
# Finds or installs what ./dev needs.

tools_cache=${XDG_CACHE_HOME:-$HOME/.cache}/leasehold

say() { echo "dev: $*" >&2; }

# Usage: agreed QUESTION. Without a terminal the answer is yes.
agreed() {
  local answer
  [[ -t 0 ]] || return 0
  read -r -p "dev: $1 [Y/n] " answer
  [[ ${answer:-y} == [yY]* ]]
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian, so install the equivalents of these yourself: $*"
    return
  fi
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "these packages are missing, and will be installed: ${missing[*]}"
  if [[ ${missing[*]} == *libboost1.81-dev* ]] && is_installed libboost1.74-dev; then
    say "that removes libboost1.74-dev, which conflicts with Boost 1.81"
  fi
  if ! agreed "Go ahead?"; then
    say "nothing was installed. Install them, then try again."
    exit 1
  fi
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  local boost=libboost1.81-dev
  if [[ $(sed -n 's/^#define BOOST_VERSION //p' /usr/include/boost/version.hpp 2>/dev/null) -ge 108100 ]]; then
    boost=
  fi
  install_packages g++ cmake ninja-build git openssl libssl-dev nlohmann-json3-dev libyaml-cpp-dev libcli11-dev catch2 \
    ${boost:+"$boost"} "$@"
}

# For examples/clients.
install_client_runtimes() {
  command -v python3 >/dev/null || install_packages python3
  command -v node >/dev/null || install_packages nodejs
}

install_node_linters() {
  local prefix=$tools_cache/node-linters packages=(eslint@9.39.1 @eslint/js@9.39.1 typescript@5.9.3 @types/node@20.19.25)
  [[ ! -x $prefix/node_modules/.bin/tsc ]] || return 0
  command -v npm >/dev/null || install_packages npm
  say "installing ${packages[*]} from npm into $prefix"
  agreed "Go ahead?" || exit 1
  npm install --silent --no-package-lock --ignore-scripts --prefix "$prefix" "${packages[@]}" >&2
}

# Usage: from_conda_forge NAME PACKAGE... Puts the packages' programs first on PATH.
from_conda_forge() {
  local prefix=$tools_cache/$1
  if [[ ! -e $prefix/installed ]]; then
    command -v micromamba >/dev/null || return 1
    say "installing ${*:2} from conda-forge into $prefix"
    agreed "Go ahead?" || return 1
    micromamba create -y -q -p "$prefix" -c conda-forge "${@:2}" >&2 || return 1
    touch "$prefix/installed"
  fi
  # The programs alone: the folder also holds an openssl and more, which would shadow the system's.
  mkdir -p "$prefix/programs" "$prefix/bin"
  find "$prefix/bin" \( -name 'kube*' -o -name 'etcd*' -o -name nomad -o -name flux -o -name conan \) -exec ln -sf -t "$prefix/programs" {} +
  PATH=$prefix/programs:$PATH
}

# Puts etcd and kube-apiserver on PATH, or fails. KUBERNETES_VERSION asks for one release.
find_control_plane() {
  if [[ -z ${KUBERNETES_VERSION:-} ]]; then
    PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH
    if command -v etcd >/dev/null && command -v kube-apiserver >/dev/null; then return 0; fi
  fi
  local version=${KUBERNETES_VERSION:-1.34.3}
  unset KUBEBUILDER_ASSETS
  from_conda_forge "kubernetes-$version" "kubernetes-server=$version" etcd
}

# For the test that upgrades a server under its candidates.
find_older_api_server() {
  if [[ -z ${OLDER_KUBE_APISERVER:-} ]] && (from_conda_forge kubernetes-1.32.3 kubernetes-server=1.32.3 etcd); then
    export OLDER_KUBE_APISERVER=$tools_cache/kubernetes-1.32.3/programs/kube-apiserver
  fi
}

find_kubectl() { command -v kubectl >/dev/null || from_conda_forge kubectl kubernetes-client=1.34.3; }

find_nomad() { command -v nomad >/dev/null || from_conda_forge nomad-1.11.3 nomad=1.11.3; }

find_flux() { command -v flux >/dev/null || from_conda_forge flux flux; }

find_conan() { command -v conan >/dev/null || from_conda_forge conan conan=2; }

find_newest_boost() {
  from_conda_forge boost-headers-1.91 libboost-headers=1.91 && export BOOST_HEADERS=$tools_cache/boost-headers-1.91/include
}

find_newest_openssl() { from_conda_forge openssl-4.0.1 openssl=4.0.1 && export NEWEST_OPENSSL=$tools_cache/openssl-4.0.1; }

# Unlike Debian 12's, it does not walk Boost's headers, which halves its time.
find_clang_tidy() {
  from_conda_forge clang-tools-22 clang-tools=22 clang-22 && export CLANG_TIDY=$tools_cache/clang-tools-22/bin/clang-tidy
}

# The oldest Python that the package supports, with what tests and packs it.
find_python_tools() {
  from_conda_forge python-tools python=3.10 pip pytest gunicorn mypy=1.19.1 auditwheel wheel &&
    export PYTHON_TOOLS=$tools_cache/python-tools/bin
}

find_formatters() { from_conda_forge formatters fmt libcxx-devel=18.1.8 && export FORMATTERS=$tools_cache/formatters; }

# Debian's prometheus package is only unpacked, since installing it would start a server.
find_promtool() {
  local prefix=$tools_cache/prometheus as_root=()
  if command -v promtool >/dev/null && command -v prometheus >/dev/null; then return 0; fi
  if [[ ! -x $prefix/programs/prometheus ]]; then
    command -v apt-get >/dev/null || return 1
    say "unpacking prometheus and promtool from Debian's prometheus package into $prefix"
    agreed "Go ahead?" || return 1
    ((EUID == 0)) || as_root=(sudo)
    mkdir -p "$prefix/programs"
    (cd "$prefix" && { apt-get download -qq prometheus 2>/dev/null || { "${as_root[@]}" apt-get update -qq && apt-get download -qq prometheus; }; } &&
      dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x -C programs --strip-components=3 ./usr/bin/prom{etheus,tool} &&
      rm prometheus_*.deb) >&2 || return 1
  fi
  PATH=$prefix/programs:$PATH
}
