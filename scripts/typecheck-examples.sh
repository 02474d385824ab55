#!/usr/bin/env bash
# Type-checks the examples one at a time, because each has a module named `run`.
set -euo pipefail

cd "$(dirname "$0")/.."
scripts/setup.sh libraries
for example in examples/*/run.py; do
  MYPYPATH=sdk/python/src scripts/python-tool.sh mypy 2.3.0 --strict --python-executable build/tools/libraries/bin/python \
    examples/fleet.py "$example"
done
