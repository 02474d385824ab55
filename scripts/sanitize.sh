#!/usr/bin/env bash
# Runs the unit tests, scenarios and end-to-end tests with sanitizers, and fails if any process left a report.
# Usage: scripts/sanitize.sh PYTHON asan|tsan [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

python=$1 build=$PWD/build/$2
shift 2
# In files, since a test may kill a gateway, or never read what it prints.
rm -rf "$build/reports"
mkdir "$build/reports"
reports=log_path=$build/reports/report
export ASAN_OPTIONS=$reports UBSAN_OPTIONS=$reports:print_stacktrace=1
export TSAN_OPTIONS=$reports:suppressions=$PWD/tests/tsan.supp
export KSLATE_TEST_BIN=$build/bin

status=0
"$python" scripts/postgres_server.py "$build/tests/unit/kslate_tests" --gtest_brief=1 || status=1
"$python" scripts/postgres_server.py "$build/tests/scenarios/kslate_scenarios" --gtest_brief=1 || status=1
"$python" -m pytest -q -n "$(nproc)" --dist loadgroup -m 'not release_build' -k 'not pgbouncer' "$@" || status=1
for report in "$build"/reports/*; do
  [ -f "$report" ] || continue
  cat "$report"
  status=1
done
exit $status
