#!/usr/bin/env bash
# Copies into a folder the copyright notice of each Debian package that one of the files comes from.
# Usage: packaging/notices.sh FOLDER FILE...
set -euo pipefail

folder=$1
shift
command -v dpkg-query >/dev/null || exit 0
mkdir -p "$folder"
# /lib is a link to /usr/lib, and dpkg knows each file under just one of the two, so half of the searches fail.
mapfile -t paths < <(realpath "$@" | sed 'p; s|^/usr||')
{ dpkg-query --search "${paths[@]}" 2>/dev/null || true; } | cut -d: -f1 | sort -u | while read -r package; do
  install -m 644 "/usr/share/doc/$package/copyright" "$folder/$package"
done
