#!/usr/bin/env bash
# Installs what the Kubernetes tests need: kube-apiserver, kubectl and helm under build/tools/kube, and etcd.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0)
prefix=$PWD/build/tools/kube
stamp=$prefix/installed

if [ "$(cat "$stamp" 2>/dev/null)" != "${packages[*]}" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "kube-tools: this needs micromamba. Install it, or put kube-apiserver, kubectl, helm and etcd on the PATH." >&2
    exit 1
  fi
  echo "Installing ${packages[*]}"
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$stamp"
fi
scripts/setup.sh kube
