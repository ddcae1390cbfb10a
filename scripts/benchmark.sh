#!/usr/bin/env bash
# Builds the benchmark and compares it with PyTorch; `--help` lists the options.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

dev_prefix=$(ensure_environment environment-dev.yml)
build_preset benchmark -DPython3_EXECUTABLE="$dev_prefix/bin/python"
CXX=$(ensure_build_environment)/bin/g++ exec "$dev_prefix/bin/python" "$root/scripts/benchmark.py" "$@"
