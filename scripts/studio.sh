#!/usr/bin/env bash
# Runs a script of studio/package.json with the tools that its lock file pins.
# Usage: scripts/studio.sh test|lint
set -euo pipefail
cd "$(dirname "$0")/../studio"

# npm writes this file last, so an installation that was cut short is done again.
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund
exec npm run --silent "$@"
