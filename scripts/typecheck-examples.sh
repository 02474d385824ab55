#!/usr/bin/env bash
# Type-checks the examples one at a time, because each has a module named `run`.
# Usage: scripts/typecheck-examples.sh PYTHON, the interpreter that has httpx.
set -euo pipefail

cd "$(dirname "$0")/.."
scripts/setup.sh libraries
for example in examples/*/run.py; do
  python=$1
  [ "$example" != examples/refunds/run.py ] || python=build/tools/libraries/bin/python
  MYPYPATH=sdk/python/src scripts/python-tool.sh mypy 2.3.0 --strict --python-executable "$python" \
    examples/fleet.py "$example"
done
