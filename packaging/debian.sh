#!/usr/bin/env bash
# Makes the two Debian packages from a build whose prefix is /usr.
# Usage: LEASEHOLD_VERSION=... SOURCE_DATE_EPOCH=... debian.sh BUILD_FOLDER DIST
set -euo pipefail

build=$(realpath "$1") dist=$(realpath "$2") here=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The headers refuse any other Boost than the one that the library was compiled with.
boost=$(dpkg-query --search /usr/include/boost/version.hpp | cut -d : -f 1)
header_only=("$boost" nlohmann-json3-dev libcli11-dev)

write_source_files() {
  local package
  mkdir -p debian/{leasehold,libleasehold-dev}/DEBIAN
  cp "$here"/debian/{control,copyright} debian/
  for package in "${header_only[@]}"; do
    printf '\n======== %s ========\n\n' "$package"
    "$here/copyright.sh" / "$package"
  done >>debian/copyright
  printf 'leasehold (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$LEASEHOLD_VERSION" \
    "$LEASEHOLD_VERSION" "$(sed -n 's/^Maintainer: //p' debian/control)" "$(date -uRd "@$SOURCE_DATE_EPOCH")" >debian/changelog
}

lay_out_library() {
  DESTDIR=debian/libleasehold-dev cmake --install "$build" >/dev/null
  rm -r debian/libleasehold-dev/usr/share/doc
  strip --strip-debug --remove-section=.comment --enable-deterministic-archives debian/libleasehold-dev/usr/lib/*/libleasehold.a
}

lay_out_command() {
  local usr=debian/leasehold/usr
  mkdir -p $usr/share/{man/man1,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
  mv debian/libleasehold-dev/usr/bin $usr/
  strip --remove-section=.comment $usr/bin/leasehold
  python3 -B "$here/manual.py" $usr/bin/leasehold | gzip -9n >$usr/share/man/man1/leasehold.1.gz
  python3 -B "$here/completion.py" $usr/bin/leasehold bash >$usr/share/bash-completion/completions/leasehold
  python3 -B "$here/completion.py" $usr/bin/leasehold zsh >$usr/share/zsh/vendor-completions/_leasehold
  python3 -B "$here/completion.py" $usr/bin/leasehold fish >$usr/share/fish/vendor_completions.d/leasehold.fish
}

# Usage: pack PACKAGE FLAG_FOR_DPKG_GENCONTROL...
pack() {
  local root=debian/$1 headers
  # shellcheck disable=SC2016 # dpkg-query expands these.
  headers=$(dpkg-query --show --showformat='${source:Package} (= ${source:Version}), ' "${header_only[@]}")
  install -Dm644 debian/copyright "$root/usr/share/doc/$1/copyright"
  gzip -9n <debian/changelog >"$root/usr/share/doc/$1/changelog.gz"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  dpkg-gencontrol "-p$1" "-P$root" "-Vleasehold:Headers=${headers%, }" "${@:2}"
  dpkg-deb --root-owner-group --build "$root" "$dist" >/dev/null
}

write_source_files
lay_out_library
lay_out_command
pack leasehold "-V$(dpkg-shlibdeps -O debian/leasehold/usr/bin/leasehold)"
pack libleasehold-dev "-Vleasehold:Boost=$boost"
