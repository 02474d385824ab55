#!/usr/bin/env bash
# Runs tests/hosts in a network namespace that has only loopback, so that no coding agent can reach its vendor.
# Usage: scripts/hosts.sh [PYTEST ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/../tests/hosts"

if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
  echo "hosts: Gemini CLI needs Node.js 20 or later, and this is $(node --version)" >&2
  exit 1
fi

# npm writes this file last, so an installation that was cut short is done again.
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund

namespace=(unshare --net)
"${namespace[@]}" true 2>/dev/null || namespace+=(--map-root-user)
if ! "${namespace[@]}" true; then
  echo "hosts: cannot make a network namespace: run as root, or allow unprivileged user namespaces" >&2
  exit 1
fi
# shellcheck disable=SC2016 # The inner shell expands them.
exec "${namespace[@]}" sh -c 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"' sh \
  "${PYTHON:-/usr/bin/python3}" -m pytest -q "$@"
