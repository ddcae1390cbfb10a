#!/usr/bin/env bash
# Builds the release preset, and writes the archive build/osgar-VERSION-linux-ARCH.tar.gz.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

build_preset release
cd "$root/build"
"$(ensure_build_environment)/bin/cpack" "$@"
