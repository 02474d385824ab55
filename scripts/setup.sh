#!/usr/bin/env bash
# Installs the Debian packages that the named groups need and this machine lacks.
# The groups libraries and test also make build/tools/libraries, a Python that has what Debian 12 lacks: Pydantic 2,
# LangGraph, OpenTelemetry and a recent Redis client. The group bench takes Valkey from conda-forge, if it can.
# Usage: scripts/setup.sh [build] [sdk] [libraries] [test] [hosts] [kube] [lint] [bench] [compare] [fuzz] [package]
set -euo pipefail

packages_of() {
  case "$1" in
    build) echo g++ cmake ninja-build ccache pkg-config python3 \
      libabsl-dev libboost1.81-dev libboost-url1.81-dev libcli11-dev libcurl4-openssl-dev libdtl-dev \
      libdouble-conversion-dev libfmt-dev libmimalloc-dev libre2-dev libspdlog-dev libsqlite3-dev \
      libssl-dev libutfcpp-dev libyaml-cpp-dev prometheus-cpp-dev zlib1g-dev \
      libcivetweb-dev libpq-dev libgtest-dev libgmock-dev libnghttp2-dev \
      libgrpc++-dev libprotobuf-dev protobuf-compiler libcjose-dev libjansson-dev libcsv-dev git \
      libcpp-httplib-dev libpcre2-dev libtomlplusplus-dev nodejs
      # Other builds of Node.js bring their own npm, and conflict with Debian's.
      command -v npm >/dev/null || echo npm ;;
    sdk) echo python3-httpx ;;
    libraries) echo python3-venv ;;
    test)
      echo python3-pytest python3-pytest-xdist python3-jsonschema python3-grpcio python3-protobuf python3-pip \
        python3-setuptools python3-wheel python3-venv python3-cryptography python3-yaml nodejs curl postgresql \
        pgbouncer chromium firefox-esr git-lfs dpkg-dev file man-db bash-completion zsh fish systemd faketime \
        golang-go golang-golang-x-mod-dev
      # Other builds of Node.js bring their own npm, and conflict with Debian's.
      command -v npm >/dev/null || echo npm ;;
    hosts)
      echo python3-pytest python3-pytest-xdist git iproute2 util-linux nodejs
      command -v npm >/dev/null || echo npm ;;
    kube) echo etcd-server ;;
    lint) echo clang-format-19 clang-tidy-19 python3-venv shellcheck ;;
    bench) echo etcd-server postgresql redis-server gnuplot-nox ;;
    compare) echo redis-server ;;
    fuzz) echo clang-19 libclang-rt-19-dev llvm-19 ;;
    package) echo dpkg-dev file ;;
    *) echo "setup: no package group is named '$1'" >&2; return 2 ;;
  esac
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not a Debian system; install the equivalents of the packages in $0" >&2
    return 0
  fi

  missing=()
  for group in "$@"; do
    packages=$(packages_of "$group")
    for package in $packages; do
      [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing missing packages: ${missing[*]}"
  as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_libraries() {
  local prefix pins=(pydantic==2.14.1 httpx==0.28.1 langgraph==1.1.3 langgraph-checkpoint==4.0.1
    opentelemetry-sdk==1.44.0 pytest==9.1.1 redis-py==7.4.0)
  prefix="$(cd "$(dirname "$0")/.." && pwd)/build/tools/libraries"
  [ "$(cat "$prefix/pins" 2>/dev/null)" != "${pins[*]}" ] || return 0

  echo "Installing ${pins[*]}"
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$prefix" -c conda-forge python=3.11 "${pins[@]}"
  else
    python3 -m venv "$prefix"
    # PyPI has redis-py under the name redis.
    "$prefix/bin/pip" install -q "${pins[@]/#redis-py=/redis=}"
  fi
  echo "${pins[*]}" >"$prefix/pins"
}

install_valkey() {
  local prefix
  prefix="$(cd "$(dirname "$0")/.." && pwd)/build/tools/valkey"
  if command -v valkey-server >/dev/null || [ -x "$prefix/bin/valkey-server" ]; then return 0; fi
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$prefix" -c conda-forge valkey-server
  else
    echo "setup: install valkey-server or micromamba to measure Valkey too" >&2
  fi
}

install_packages "$@"
case " $* " in *" bench "*) install_valkey ;; esac
case " $* " in *" libraries "* | *" test "*) install_libraries ;; esac
