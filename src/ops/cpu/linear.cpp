#include "ops/cpu/autograd.h"
#include "ops/cpu/bias.h"
#include "ops/cpu/dropout_mask.h"
#include "ops/cpu/tiled_gemm.h"

namespace osgar::ops::cpu {
namespace {

/// Masks `dy` by y > 0, which holds exactly where both ReLU and dropout retained the value.
OSGAR_VECTORIZED void apply_relu_mask(const float* dy, const float* y, float scale,
                                      float* __restrict destination, int64_t element_count) {
  for (int64_t i = 0; i < element_count; ++i) destination[i] = dy[i] * (y[i] > 0 ? scale : 0.0F);
}

struct FusedLinear : torch::autograd::Function<FusedLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight,
                        const Tensor& bias, Activation activation) {
    const int64_t out_features = weight.size(0);
    at::DimVector output_shape(x.sizes());
    output_shape.back() = out_features;
    Tensor y = at::empty(output_shape, x.options());
    const MatrixView input = MatrixView::from_tensor(x);
    const MatrixView bias_matrix = MatrixView::from_tensor(bias);
    auto* output = y.data_ptr<float>();
    const DropoutMask mask(activation.dropout, DropoutMask::draw_key(activation.dropout));

    const auto get_input_tile = [&](int64_t first_row, int64_t row_count) {
      return input.slice_rows(first_row, row_count);
    };
    const auto get_output_tile = [&](int64_t first_row, int64_t) {
      return output + first_row * out_features;
    };
    const auto run_epilogue = [&](int64_t first_row, int64_t row_count, float* values) {
      add_bias({first_row, row_count, out_features, bias_matrix.row_count}, values,
               bias_matrix.data, activation.relu);
      if (activation.dropout == 0) return;
      for (int64_t r = 0; r < row_count; ++r)
        mask.apply(first_row + r, values + r * out_features, out_features);
    };
    TiledGemm{input.row_count, get_input_tile, weight, is_bfloat16_enabled()}.forward(
        {get_output_tile, run_epilogue});

    context->save_for_backward({x, weight, bias, activation.relu ? y : Tensor()});
    context->saved_data["scale"] = static_cast<double>(mask.get_scale());
    context->saved_data["bfloat16"] = is_bfloat16_enabled();
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight, bias, y] = std::tie(saved[0], saved[1], saved[2], saved[3]);
    const auto scale = static_cast<float>(context->saved_data["scale"].toDouble());
    const Tensor dy = gradients[0].contiguous();
    const MatrixView input = MatrixView::from_tensor(x);
    const MatrixView grad_output = MatrixView::from_tensor(dy);
    const float* activations = y.defined() ? y.const_data_ptr<float>() : nullptr;
    const int64_t out_features = grad_output.column_count;
    const int64_t bias_size = bias.numel();

    const auto get_input_tile = [&](int64_t first_row, int64_t row_count) {
      return input.slice_rows(first_row, row_count);
    };
    const TiledGemm gemm{input.row_count, get_input_tile, weight,
                         context->saved_data["bfloat16"].toBool()};
    const RowShards shards = gemm.get_backward_shards();
    const Tensor dx = context->needs_input_grad(0) ? at::empty_like(x) : Tensor();
    const Tensor dw = at::empty(weight.sizes(), weight.options());
    const Tensor bias_sums = at::zeros({shards.get_shard_count(), bias_size}, bias.options());

    const auto get_gradient_tile = [&](int64_t shard_index, int64_t first_row, int64_t row_count) {
      MatrixView tile = grad_output.slice_rows(first_row, row_count);
      if (activations != nullptr) {
        thread_local ScratchBuffer<float> masked_tile;
        apply_relu_mask(tile.data, activations + first_row * out_features, scale,
                        masked_tile.reserve(row_count * out_features), row_count * out_features);
        tile.data = masked_tile.data();
      }
      sum_bias_gradient({first_row, row_count, out_features, bias_size / out_features}, tile.data,
                        bias_sums.data_ptr<float>() + shard_index * bias_size);
      return tile;
    };
    const auto get_output_tile = [&](int64_t first_row, int64_t) {
      return dx.data_ptr<float>() + first_row * input.column_count;
    };
    const auto run_epilogue = [](int64_t, int64_t, float*) {};
    const RowSink sink{get_output_tile, run_epilogue};
    gemm.backward(shards, get_gradient_tile, dx.defined() ? &sink : nullptr, dw.data_ptr<float>(),
                  input.column_count);
    return {dx, dw, bias_sums.sum(0).view(bias.sizes()), Tensor()};
  }
};

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  return FusedLinear::apply(x.contiguous(), make_rows_contiguous(weight),
                            get_bias_or_zeros(weight, bias), activation);
}

}  // namespace osgar::ops::cpu
