#pragma once

#include <c10/util/FunctionRef.h>

#include "ops/cpu/matrix.h"

// Multithreaded y = x W^T and its gradients. Callers provide inputs and consume outputs one tile of
// rows at a time, so their prologue and epilogue run in cache.

namespace osgar::ops::cpu {

/// Returns whether `row_count` is below 24 per thread, so threads partition output columns.
bool has_few_rows(int64_t row_count);

/// Returns whether autocast is enabled on this thread and the CPU has bfloat16 instructions.
bool is_bfloat16_enabled();

/// Returns a tile of input rows, on any thread. The view is valid until that thread's next call.
using RowSource = c10::function_ref<MatrixView(int64_t first_row, int64_t tile_height)>;

/// The consumer of output tiles: `get_output_tile` returns contiguous storage for a tile, and
/// `run_epilogue` is called with that storage once it is filled.
struct RowSink {
  c10::function_ref<float*(int64_t first_row, int64_t tile_height)> get_output_tile;
  c10::function_ref<void(int64_t first_row, int64_t tile_height, float* values)> run_epilogue;
};

struct TiledGemm {
  int64_t row_count;
  RowSource get_input_tile;  // [row_count, in]
  const at::Tensor& weight;  // [out, in]
  bool is_bfloat16;

  void forward(const RowSink& y) const;

  /// Writes `dw` with row stride `stride`, and `dx` unless it is null. `shards` partitions the
  /// rows, and get_gradient_tile(shard, first_row, tile_height) returns that tile of dy.
  void backward(const RowShards& shards,
                c10::function_ref<MatrixView(int64_t, int64_t, int64_t)> get_gradient_tile,
                const RowSink* dx, float* dw, int64_t stride) const;

  [[nodiscard]] RowShards get_backward_shards() const;
  [[nodiscard]] GemmKernel select_kernel() const {
    return is_bfloat16 ? GemmKernel::kBfloat16 : GemmKernel::kFloat32;
  }
};

}  // namespace osgar::ops::cpu
