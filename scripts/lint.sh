#!/usr/bin/env bash
# Runs the format checks, linters and type checker. Run scripts/test.sh first: clang-tidy reads its build.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

PATH=$(ensure_environment environment-dev.yml)/bin:$PATH
cd "$root"
find apps benchmarks cmake include src tests \( -name '*.cpp' -o -name '*.h' -o -name '*.cu*' \) -print0 |
  xargs -0 clang-format --dry-run --Werror
ruff format --check --quiet
ruff check
mypy --cache-dir "$cache/mypy"
python scripts/layers.py
python scripts/tidy.py
