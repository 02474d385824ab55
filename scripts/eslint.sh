#!/usr/bin/env bash
# Lints the JavaScript under tests/ with the ESLint that tests/eslint pins.
set -euo pipefail
cd "$(dirname "$0")/../tests"

# npm writes this file last, so an installation that was cut short is done again.
[ eslint/node_modules/.package-lock.json -nt eslint/package-lock.json ] ||
  npm ci --prefix eslint --ignore-scripts --no-audit --no-fund
exec eslint/node_modules/.bin/eslint --config eslint/eslint.config.js --max-warnings 0 "$@" .
