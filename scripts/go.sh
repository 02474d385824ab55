#!/usr/bin/env bash
# Runs Go on Debian's packages of libraries, with no network and no C compiler.
# Usage: scripts/go.sh ARGUMENTS...
set -euo pipefail

GO111MODULE=off GOPATH=/usr/share/gocode GOFLAGS='' CGO_ENABLED=0 exec go "$@"
