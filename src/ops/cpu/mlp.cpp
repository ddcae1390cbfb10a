#include "ops/cpu/autograd.h"
#include "ops/cpu/bias.h"
#include "ops/cpu/dropout_mask.h"
#include "ops/cpu/packed_weight_cache.h"
#include "ops/cpu/sparse.h"
#include "ops/cpu/tiled_gemm.h"

namespace osgar::ops::cpu {
namespace {

// A tile consists of all sparse blocks of one row range.
constexpr int64_t kTileHeight = SparseBlock::kMaxDimension;
constexpr int64_t kBlockWidth = SparseBlock::kMaxDimension;

/// The hidden activations [row_count, width]. Each row concatenates `concat_count` output
/// rows of the first layer.
struct HiddenLayer : torch::CustomClassHolder {
  HiddenLayer(const Tensor& x, const Tensor& w1, const Tensor& b1, const Tensor& w2)
      : unit_count(w1.size(0)),
        width(w2.size(1)),
        concat_count(width / unit_count),
        bias_period(b1.numel() / unit_count),
        row_count(x.numel() / x.size(-1) / concat_count),
        shards(row_count, 24) {}

  [[nodiscard]] BiasTile get_bias_tile(int64_t first_row, int64_t tile_height) const {
    return {first_row * concat_count, tile_height * concat_count, unit_count, bias_period};
  }
  [[nodiscard]] MatrixView slice_inputs(const MatrixView& x, int64_t first_row,
                                        int64_t tile_height) const {
    return x.slice_rows(first_row * concat_count, tile_height * concat_count);
  }

  int64_t unit_count;
  int64_t width;
  int64_t concat_count;
  int64_t bias_period;
  int64_t row_count;
  RowShards shards;
  std::vector<SparseBlockArena> arenas;  // one per shard
  float dropout_scale = 1;
};

/// Zero-initialized gradient accumulators, one per shard.
class ShardSums {
 public:
  ShardSums(const RowShards& shards, at::IntArrayRef shape) {
    for (int64_t i = 0; i < shards.get_shard_count(); ++i) sums_.push_back(at::zeros(shape));
  }
  float* operator[](int64_t shard_index) const { return sums_[shard_index].data_ptr<float>(); }
  Tensor compute_sum() {
    for (size_t i = 1; i < sums_.size(); ++i) sums_[0].add_(sums_[i]);
    return sums_[0];
  }

 private:
  std::vector<Tensor> sums_;
};

/// Computes the gradients of the input and the four parameters, one tile at a time.
class MlpBackward {
 public:
  MlpBackward(const HiddenLayer& hidden, const variable_list& saved, Tensor dy, bool needs_dx)
      : hidden_(hidden),
        dy_(std::move(dy)),
        x_(MatrixView::from_tensor(saved[0])),
        w1_kernel_(hidden.concat_count == 1 && x_.column_count % kPanelWidth == 0
                       ? GemmKernel::kSparse
                       : GemmKernel::kFloat32),
        w2_(get_packed_transpose(saved[3], GemmKernel::kSparse)),
        dx_(needs_dx ? at::empty_like(saved[0]) : Tensor()),
        dw1_(hidden.shards, saved[1].sizes()),
        db1_(hidden.shards, saved[2].sizes()),
        dw2_(hidden.shards, {hidden.width, dy_.size(-1)}),
        db2_(hidden.shards, {dy_.size(-1)}) {
    w1_.pack(MatrixView::from_tensor(saved[1]), w1_kernel_);
  }

  variable_list compute_gradients() {
    std::vector<int64_t> block_indices(hidden_.shards.get_shard_count());
    hidden_.shards.for_each_tile(
        kTileHeight, [&](int64_t shard_index, int64_t first_row, int64_t tile_height) {
          backpropagate_tile(shard_index, first_row, tile_height, block_indices[shard_index]);
        });
    const Tensor dw2_t = dw2_.compute_sum();
    const Tensor dw2 = at::empty({dw2_t.size(1), dw2_t.size(0)});
    copy_row_major(MatrixView::from_tensor(dw2_t).t(), dw2.data_ptr<float>(), hidden_.width);
    return {dx_, dw1_.compute_sum(), db1_.compute_sum(), dw2, db2_.compute_sum(), Tensor()};
  }

 private:
  void backpropagate_tile(int64_t shard_index, int64_t first_row, int64_t tile_height,
                          int64_t& block_index) const {
    thread_local PackedMatrix dy_panels;
    thread_local PackedMatrix x_panels;
    thread_local ScratchBuffer<float> dense_scratch;
    thread_local SparseBlockArena gradient_arena;
    thread_local SparseBlockArena transpose_arena;
    thread_local SparseBlockArena gradient_transpose_arena;
    const MatrixView dy = MatrixView::from_tensor(dy_).slice_rows(first_row, tile_height);
    const MatrixView x = hidden_.slice_inputs(x_, first_row, tile_height);
    dy_panels.pack(dy, GemmKernel::kSparse);
    x_panels.pack(x, w1_kernel_);
    sum_bias_gradient({first_row, tile_height, dy.column_count, 1}, dy.data, db2_[shard_index]);
    float* dx = dx_.defined() ? dx_.data_ptr<float>() + (x.data - x_.data) : nullptr;
    if (dx != nullptr) std::fill_n(dx, x.row_count * x.column_count, 0.0F);
    float* dense_tile = dense_scratch.reserve(tile_height * hidden_.width);
    std::fill_n(dense_tile, tile_height * hidden_.width, 0.0F);

    for (int64_t column = 0; column < hidden_.width; column += kBlockWidth) {
      const SparseBlock& h = hidden_.arenas[shard_index].get_block(block_index++);
      SparseBlock dh = h;  // shares the sparsity pattern of h
      dh.values = gradient_arena.get_next_block(0, 0).values;
      dh.compute_sddmm(dy, w2_, column, hidden_.dropout_scale);  // dh = dy W2
      dh.scatter(dense_tile + column, hidden_.width);
      const SparseBlock h_t = transpose_arena.get_next_block(h.column_count, h.row_count);
      SparseBlock dh_t = h_t;
      dh_t.values = gradient_transpose_arena.get_next_block(0, 0).values;
      h.transpose(h_t, dh.values, dh_t.values);
      // dW2^T += h^T dy; with a sparse first layer, also dW1 += dh^T x and dx += dh W1.
      h_t.multiply(dy_panels, 0, dw2_[shard_index] + column * dy.column_count, dy.column_count);
      if (w1_kernel_ != GemmKernel::kSparse) continue;
      dh_t.multiply(x_panels, 0, dw1_[shard_index] + column * x.column_count, x.column_count);
      if (dx != nullptr) dh.multiply(w1_, column, dx, x.column_count);
    }
    sum_bias_gradient(hidden_.get_bias_tile(first_row, tile_height), dense_tile, db1_[shard_index]);
    if (w1_kernel_ == GemmKernel::kSparse) return;
    const MatrixView dh{dense_tile, x.row_count, hidden_.unit_count, hidden_.unit_count};
    x_panels.multiply(dh.t(), dw1_[shard_index], x.column_count, /*accumulate=*/true);
    if (dx != nullptr) w1_.multiply(dh, dx, x.column_count);
  }

  const HiddenLayer& hidden_;
  Tensor dy_;
  MatrixView x_;
  GemmKernel w1_kernel_;  // kSparse if x consists of complete panels
  PackedMatrix w1_;
  const PackedMatrix& w2_;  // transposed
  Tensor dx_;
  ShardSums dw1_;
  ShardSums db1_;
  ShardSums dw2_;  // transposed
  ShardSums db2_;
};

struct FusedMlp : torch::autograd::Function<FusedMlp> {
  struct Options : MlpOptions {
    bool is_training;
  };

  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& w1,
                        const Tensor& b1, const Tensor& w2, const Tensor& b2, Options options) {
    const auto hidden = c10::make_intrusive<HiddenLayer>(x, w1, b1, w2);
    const int64_t width = hidden->width;
    hidden->arenas.resize(hidden->shards.get_shard_count());
    const DropoutMask mask(options.dropout, DropoutMask::draw_key(options.dropout));
    hidden->dropout_scale = mask.get_scale();
    const int64_t out_features = w2.size(0);
    at::DimVector output_shape(x.sizes().slice(0, x.dim() - (options.concatenate ? 2 : 1)));
    output_shape.push_back(out_features);
    Tensor y = at::empty(output_shape, x.options());
    const PackedMatrix& w1_panels = get_packed_transpose(w1, GemmKernel::kFloat32);
    const PackedMatrix& w2_panels = get_packed_transpose(w2, GemmKernel::kSparse);

    const MatrixView input = MatrixView::from_tensor(x);
    const auto* hidden_bias = b1.const_data_ptr<float>();
    const auto forward_tile = [&](int64_t shard_index, int64_t first_row, int64_t tile_height) {
      thread_local ScratchBuffer<float> scratch;
      float* dense_tile = scratch.reserve(tile_height * width);
      float* output = y.data_ptr<float>() + first_row * out_features;
      w1_panels.multiply(hidden->slice_inputs(input, first_row, tile_height), dense_tile,
                         hidden->unit_count);
      for (int64_t r = 0; r < tile_height; ++r) {
        float* row = dense_tile + r * width;
        add_bias(hidden->get_bias_tile(first_row + r, 1), row, hidden_bias, /*use_relu=*/true);
        mask.apply(first_row + r, row, width);
        std::copy_n(b2.const_data_ptr<float>(), out_features, output + r * out_features);
      }
      thread_local SparseBlockArena inference_arena;
      SparseBlockArena& arena = options.is_training ? hidden->arenas[shard_index] : inference_arena;
      for (int64_t column = 0; column < width; column += kBlockWidth) {
        const SparseBlock block =
            arena.get_next_block(tile_height, std::min(kBlockWidth, width - column));
        block.compress(dense_tile + column, width);
        block.multiply(w2_panels, column, output, out_features);
        if (options.is_training) arena.commit_block(block);
      }
    };
    hidden->shards.for_each_tile(kTileHeight, forward_tile);
    context->save_for_backward({x, w1, b1, w2});
    context->saved_data["hidden"] = at::IValue::make_capsule(hidden);
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    // Moving `hidden` out of the context frees its memory before the rest of the backward pass.
    const auto hidden = c10::static_intrusive_pointer_cast<HiddenLayer>(
        std::exchange(context->saved_data["hidden"], {}).toCapsule());
    return MlpBackward(*hidden, context->get_saved_variables(), gradients[0].contiguous(),
                       context->needs_input_grad(0))
        .compute_gradients();
  }
};

}  // namespace

bool supports_mlp(const Tensor& x, const Affine& fc2, MlpOptions options) {
  const int64_t row_count = x.numel() / x.size(-1) / (options.concatenate ? x.size(-2) : 1);
  return !is_bfloat16_enabled() && fc2.weight.size(0) % kPanelWidth == 0 &&
         !has_few_rows(row_count);
}

Tensor mlp(const Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options) {
  return FusedMlp::apply(x.contiguous(), make_rows_contiguous(fc1.weight),
                         get_bias_or_zeros(fc1.weight, fc1.bias), make_rows_contiguous(fc2.weight),
                         fc2.bias.contiguous(),
                         FusedMlp::Options{options, at::GradMode::is_enabled()});
}

}  // namespace osgar::ops::cpu
