#!/usr/bin/env bash
# Runs `osgar ARGS...`, after creating the environment and updating the build if necessary.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

build_preset release
exec "$root/build/bin/osgar" "$@"
