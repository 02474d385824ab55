#!/usr/bin/env bash
# Runs a script of sdk/typescript/package.json with the tools that its lock file pins.
# Usage: scripts/typescript.sh test [FILE...] | lint | generate | format
set -euo pipefail
if [ -n "${KSLATE_TEST_BIN:-}" ]; then KSLATE_TEST_BIN=$(realpath "$KSLATE_TEST_BIN"); fi
cd "$(dirname "$0")/../sdk/typescript"

# npm writes this file last, so an installation that was cut short is done again.
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund
exec npm run --silent "${1:?name a script: test, lint, generate or format}" -- "${@:2}"
