#!/usr/bin/env bash
# scripts/fuzz.sh PARSER [SECONDS]: runs libFuzzer on a parser of tests/support/parsers.cpp, under
# ASan and UBSan. Run scripts/test.sh first: it writes the seed corpus.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

parser=${1:?expected a parser name: pickle, safetensors, annotations, manifest, poses, labels, mot or pyskl}
prefix=$(ensure_build_environment)
clang_prefix=$(ensure_environment environment-fuzz.yml)
work_directory=$root/build/fuzz
mkdir -p "$work_directory/$parser"
cd "$work_directory"

sources=("$root"/tests/fuzz/main.cpp "$root"/tests/support/parsers.cpp
  "$root"/src/base/{file*,log,strings}.cpp "$root"/src/config/*.cpp "$root"/src/io/{csv*,pickle/*,text_rows}.cpp
  "$root"/src/data/{boxes,named_layouts,video_files}.cpp "$root"/src/torch_utils/safetensors.cpp
  "$root"/src/data/pose/{detections,frame_names,non_finite_filter,pose_json,pose_tables,pyskl_poses}.cpp
  "$root"/src/data/readers/{*_annotations,track_utils,video_list}.cpp)
if [ ! -x fuzzer ] || [ -n "$(find "${sources[@]}" "$root/include" "$root/src" -newer fuzzer)" ]; then
  "$clang_prefix/bin/clang++" -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -DSPDLOG_FMT_EXTERNAL -DSPDLOG_COMPILED_LIB \
    -I"$root/include" -I"$root/src" -I"$root/tests" -isystem "$prefix/include" "${sources[@]}" -o fuzzer \
    -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lc10 -lfmt -liconv -lspdlog -ltorch_cpu -lutf8proc -lyaml-cpp
fi
OSGAR_PARSER=$parser ./fuzzer -max_total_time="${2:-600}" -max_len=20000 -timeout=5 -malloc_limit_mb=1024 \
  -print_final_stats=1 "$parser" "$root/build/tests/fixtures/torch_samples/$parser"
