#include "ops/cpu/tiled_gemm.h"

#include "ops/cpu/packed_weight_cache.h"
#include "ops/dispatch.h"
#include "torch_utils/precision.h"

namespace osgar::ops::cpu {
namespace {

constexpr int64_t kForwardTileHeight = 192;
constexpr int64_t kBackwardTileHeight = 192;  // also the depth of each GEMM accumulated into dW
constexpr int64_t kMinShardMultiplyCount = 1 << 17;  // amortizes thread wake-up

int64_t get_min_shard_row_count(int64_t multiplies_per_row) {
  return std::max<int64_t>(kMinShardMultiplyCount / multiplies_per_row, 16);
}

}  // namespace

bool is_bfloat16_enabled() {
  return torch_utils::AutocastGuard::is_enabled() && supports_bfloat16(at::kCPU);
}

bool has_few_rows(int64_t row_count) { return row_count < int64_t{24} * at::get_num_threads(); }

void TiledGemm::forward(const RowSink& y) const {
  const PackedMatrix& panels = get_packed_transpose(weight, select_kernel());
  const int64_t out_features = weight.size(0);
  if (has_few_rows(row_count)) {
    const MatrixView input = get_input_tile(0, row_count);
    float* output = y.get_output_tile(0, row_count);
    const int64_t grain_size =
        kMinShardMultiplyCount / (row_count * input.column_count * kPanelWidth) + 1;
    const int64_t panel_count = round_up(out_features, kPanelWidth) / kPanelWidth;
    at::parallel_for(0, panel_count, grain_size, [&](int64_t begin, int64_t end) {
      const int64_t end_column = std::min(end * kPanelWidth, out_features);
      panels.multiply_columns(input, begin * kPanelWidth, end_column, output, out_features);
    });
    return y.run_epilogue(0, row_count, output);
  }
  const RowShards shards(row_count, get_min_shard_row_count(weight.numel()));
  shards.for_each_tile(kForwardTileHeight, [&](int64_t, int64_t first_row, int64_t tile_height) {
    float* output = y.get_output_tile(first_row, tile_height);
    panels.multiply(get_input_tile(first_row, tile_height), output, out_features);
    y.run_epilogue(first_row, tile_height, output);
  });
}

RowShards TiledGemm::get_backward_shards() const {
  // Each shard accumulates a separate dW, whose cost is amortized over at least 48 rows.
  return {row_count, std::max<int64_t>(get_min_shard_row_count(weight.numel()), 48)};
}

void TiledGemm::backward(const RowShards& shards,
                         c10::function_ref<MatrixView(int64_t, int64_t, int64_t)> get_gradient_tile,
                         const RowSink* dx, float* dw, int64_t stride) const {
  const int64_t in_features = weight.size(1);
  const int64_t dw_size = weight.numel();
  thread_local PackedMatrix thread_panels;
  thread_local ScratchBuffer<float> thread_sums;
  PackedMatrix& weight_panels = thread_panels;
  if (dx != nullptr) weight_panels.pack(MatrixView::from_tensor(weight), select_kernel());
  float* sums = thread_sums.reserve((shards.get_shard_count() - 1) * dw_size);  // shard 0 uses dw

  shards.for_each_tile(
      kBackwardTileHeight, [&](int64_t shard, int64_t first_row, int64_t tile_height) {
        const MatrixView gradient = get_gradient_tile(shard, first_row, tile_height);
        if (dx != nullptr) {
          float* output = dx->get_output_tile(first_row, tile_height);
          weight_panels.multiply(gradient, output, in_features);
          dx->run_epilogue(first_row, tile_height, output);
        }
        thread_local PackedMatrix x_panels;
        x_panels.pack(get_input_tile(first_row, tile_height), select_kernel());
        x_panels.multiply(gradient.t(), shard == 0 ? dw : sums + (shard - 1) * dw_size,
                          shard == 0 ? stride : in_features,
                          /*accumulate=*/!shards.is_shard_start(first_row));
      });
  at::parallel_for(0, weight.size(0), 16, [&](int64_t begin, int64_t end) {
    for (int64_t shard = 1; shard < shards.get_shard_count(); ++shard) {
      for (int64_t r = begin; r < end; ++r)
        add_in_place(dw + r * stride, sums + (shard - 1) * dw_size + r * in_features, in_features);
    }
  });
}

}  // namespace osgar::ops::cpu
