#!/usr/bin/env bash
# Runs libFuzzer targets in turn. Their corpora and findings stay in the build folder.
# Usage: scripts/fuzz.sh SECONDS TARGET...
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
folder=build/fuzz/tests/fuzz
# In memory, where the scratch stores' syncs cost nothing.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

for target in "$@"; do
  corpus=$folder/corpus/$target
  mkdir -p "$corpus"
  if [ "$target" = policy ]; then
    cp tests/policies/*.yaml "$corpus"
    cp tests/fuzz/policy.yaml "$corpus/fuzz.yaml"
  fi
  [ ! -d "tests/fuzz/seeds/$target" ] || cp "tests/fuzz/seeds/$target"/* "$corpus"
  # A store grows with each input, which would set off a slow search for leaks every time. One still runs at the end.
  if ! "$folder/fuzz_$target" "$corpus" -max_total_time="$seconds" -max_len=4096 -timeout=10 -detect_leaks=0 \
    -artifact_prefix="$folder/$target-" >"$folder/$target.log" 2>&1; then
    tail -n 60 "$folder/$target.log"
    exit 1
  fi
  echo "$target: $(tail -n 1 "$folder/$target.log")"
done
