#!/usr/bin/env bash
# On a GPU node, with no network: builds against the CUDA torch of `python3`, runs the tests on the
# GPU and the op tests under compute-sanitizer, and prints the tables of docs/gpu.md. It takes five
# minutes on 16 cores. Arguments are passed to CMake.
#
# It needs nvcc, CMake, a compiler and the libraries that docs/installation.md lists. Where those are
# not installed, unpack them anywhere and add that directory to CMAKE_PREFIX_PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

python=$(type -P "${PYTHON:-python3}")
build_directory=build-gpu
op_test_filter='Adam.*:AddNorm.*:Attention.*:AugmentOp.*:ClassLosses.*:AccumulateMetrics.*:ClusterBySimilarity.*'
op_test_filter+=':Dropout.*:FuseEvidence.*:*Features.*:Linear.*:Mlp.*:Set*:SlotMlp.*'

# wait_for_jobs PID...: fails if any PID exits with a nonzero status.
wait_for_jobs() {
  for pid in "$@"; do wait "$pid"; done
}

"$python" scripts/gpu_benchmark.py --warm-cache &
pids=($!)
torch_directory=$("$python" -c 'from importlib.util import find_spec; print(find_spec("torch").submodule_search_locations[0])')
CMAKE_PREFIX_PATH=$torch_directory:${CMAKE_PREFIX_PATH:-} cmake -B $build_directory --log-level=WARNING -DOSGAR_BUILD_TESTS=ON \
  -DCMAKE_CUDA_ARCHITECTURES=native -DPython3_EXECUTABLE="$python" "$@"
cmake --build $build_directory --parallel "${OSGAR_JOBS:-$(nproc)}" --target osgar_gpu_check >$build_directory/build.log ||
  { tail -n 40 $build_directory/build.log && exit 1; }
echo "Built after $SECONDS s."

# The tests would pass on the CPU alone, so first check that the CUDA kernels run on a GPU.
export OMP_NUM_THREADS=2
rm -rf $build_directory/run
timeout 60 $build_directory/bin/osgar train demo device=cuda --out $build_directory/run
grep -q 'Back end: CUDA kernels$' $build_directory/run/train.log
timeout 60 $build_directory/bin/osgar eval $build_directory/run device=cpu >/dev/null &
pids+=($!)

shard_count=4
for ((shard = 0; shard < shard_count; ++shard)); do
  GTEST_TOTAL_SHARDS=$shard_count GTEST_SHARD_INDEX=$shard timeout 180 $build_directory/bin/osgar_torch_tests --gtest_brief=1 &
  pids+=($!)
done
# Without the caching allocator, memcheck checks the bounds of each tensor. Only osgar's kernels are
# instrumented. racecheck is not used: on an H100 it aborts in Linear.MatchesReferenceInBfloat16.
PYTORCH_NO_CUDA_MEMORY_CACHING=1 timeout 180 compute-sanitizer --tool memcheck --error-exitcode 1 \
  --report-api-errors no --kernel-name kns=osgar \
  $build_directory/bin/osgar_torch_tests --gtest_brief=1 --gtest_filter="$op_test_filter" &
pids+=($!)
wait_for_jobs "${pids[@]}"
echo "Tested after $SECONDS s."

unset OMP_NUM_THREADS
"$python" scripts/gpu_benchmark.py $build_directory
echo "Finished after $SECONDS s."
