#!/usr/bin/env bash
# Packs what `cmake --install` installs, with every library but glibc's own, into a tarball that runs from any folder.
# Usage: packaging/dist.sh BUILD_FOLDER OUTPUT_FOLDER
set -euo pipefail

build=$1 output=$2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
prefix=$stage/kslate
cmake --install "$build" --prefix "$prefix" --strip >/dev/null
# These name the prefix, which a tarball does not have.
rm -r "$prefix/lib/systemd" "$prefix/lib/sysusers.d"

# The programs load these two by name when they first need them, so ldd does not list them.
mapfile -t loaded_later < <(/sbin/ldconfig -p | awk '$1 == "libcurl.so.4" || $1 == "libpq.so.5" { print $NF }')
mapfile -t libraries < <(
  { printf '%s\n' "${loaded_later[@]}"; ldd "$prefix"/bin/{kslate,keystone} "${loaded_later[@]}" | awk '$2 == "=>" { print $3 }'; } |
    grep -Ev '/lib(c|m|dl|rt|pthread|resolv)\.so\.[0-9]+$' | sort -u
)
install -D -m 644 -t "$prefix/lib/kslate" "${libraries[@]}"
"$(dirname "$0")/notices.sh" "$prefix/share/doc/kslate/third-party" "${libraries[@]}"

name=$("$prefix/bin/kslate" --version | tr ' ' -)-linux-$(uname -m)
mv "$prefix" "$stage/$name"
tar --create --gzip --owner=0 --group=0 --file "$output/$name.tar.gz" --directory "$stage" "$name"
echo "$output/$name.tar.gz"
