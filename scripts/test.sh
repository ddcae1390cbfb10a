#!/usr/bin/env bash
# Builds all targets and runs the tests; arguments are passed to ctest. Tests on real datasets are
# skipped unless OSGAR_TEST_DATA is set to their directory (docs/development.md).
set -euo pipefail
source "$(dirname "$0")/environment.sh"

dev_prefix=$(ensure_environment environment-dev.yml)
build_preset test -DPython3_EXECUTABLE="$dev_prefix/bin/python"
if [ -n "${OSGAR_TEST_DATA:-}" ]; then OSGAR_TEST_DATA=$(realpath "$OSGAR_TEST_DATA"); fi
cd "$root"
export PYTEST_ADDOPTS="--numprocesses=auto --maxprocesses=4 --dist=worksteal ${PYTEST_ADDOPTS:-}"
"$(ensure_build_environment)/bin/ctest" --preset test "$@"
