#include <cmath>

#include "ops/cpu/autograd.h"
#include "ops/cpu/dropout_mask.h"
#include "ops/cpu/kernel.h"

namespace osgar::ops::cpu {
namespace {

constexpr int64_t kMinShardRowCount = 32;

/// Replaces `z` with the normalized z + residual, and writes z weight + bias to `y`, which may
/// alias `z`. Returns 1 / stddev.
OSGAR_VECTORIZED float normalize_row(float* z, const float* residual, const float* weight,
                                     const float* bias, float* y, int64_t width) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < width; ++i) sum += z[i] += residual[i];
  const float mean = sum / static_cast<float>(width);
  float square_sum = 0;
#pragma omp simd reduction(+ : square_sum)
  for (int64_t i = 0; i < width; ++i) square_sum += (z[i] - mean) * (z[i] - mean);
  const float inverse_stddev =
      1 / std::sqrt(square_sum / static_cast<float>(width) + static_cast<float>(kNormEpsilon));
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) {
    z[i] = (z[i] - mean) * inverse_stddev;
    y[i] = z[i] * weight[i] + bias[i];
  }
  return inverse_stddev;
}

/// Writes dz = (g - mean(g) - z mean(g z)) / stddev for g = dy weight, and accumulates
/// [dweight, dbias] in `sums`.
OSGAR_VECTORIZED void backpropagate_row(const float* dy, const float* z, const float* weight,
                                        float inverse_stddev, float* dz, float* sums,
                                        int64_t width) {
  float sum = 0;
  float dot = 0;
#pragma omp simd reduction(+ : sum, dot)
  for (int64_t i = 0; i < width; ++i) {
    sum += dy[i] * weight[i];
    dot += dy[i] * weight[i] * z[i];
    sums[i] += dy[i] * z[i];
    sums[width + i] += dy[i];
  }
  sum /= static_cast<float>(width);
  dot /= static_cast<float>(width);
#pragma omp simd
  for (int64_t i = 0; i < width; ++i)
    dz[i] = (dy[i] * weight[i] - sum - z[i] * dot) * inverse_stddev;
}

struct FusedAddNorm : torch::autograd::Function<FusedAddNorm> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& residual,
                        const Tensor& weight, const Tensor& bias, double dropout,
                        bool requires_grad) {
    const int64_t width = x.size(-1);
    const int64_t row_count = x.numel() / width;
    Tensor y = at::empty_like(x);
    const Tensor normalized = requires_grad ? at::empty_like(x) : y;
    const Tensor inverse_stddev = at::empty({row_count}, x.options());
    const int64_t mask_key = DropoutMask::draw_key(dropout);
    const DropoutMask mask(dropout, mask_key);
    const auto [input, residual_data, weight_data, bias_data] =
        std::tuple(x.const_data_ptr<float>(), residual.const_data_ptr<float>(),
                   weight.const_data_ptr<float>(), bias.const_data_ptr<float>());
    const auto [z, output, inverse_stddevs] = std::tuple(
        normalized.data_ptr<float>(), y.data_ptr<float>(), inverse_stddev.data_ptr<float>());

    RowShards(row_count, kMinShardRowCount).for_each_tile(1, [&](int64_t, int64_t row, int64_t) {
      const int64_t offset = row * width;
      std::copy_n(input + offset, width, z + offset);
      mask.apply(row, z + offset, width);
      inverse_stddevs[row] = normalize_row(z + offset, residual_data + offset, weight_data,
                                           bias_data, output + offset, width);
    });
    context->save_for_backward({normalized, inverse_stddev, weight});
    context->saved_data["dropout"] = dropout;
    context->saved_data["key"] = mask_key;
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    const double dropout = context->saved_data["dropout"].toDouble();
    const DropoutMask mask(dropout, context->saved_data["key"].toInt());
    const Tensor dy = gradients[0].contiguous();
    const int64_t width = dy.size(-1);
    const RowShards shards(dy.numel() / width, kMinShardRowCount);
    const Tensor dresidual = at::empty_like(dy);
    const Tensor dx = dropout > 0 ? at::empty_like(dy) : dresidual;
    const Tensor sums = at::zeros({shards.get_shard_count(), 2, width}, dy.options());
    const auto [grad_output, z, inverse_stddevs, weight_data] =
        std::tuple(dy.const_data_ptr<float>(), saved[0].const_data_ptr<float>(),
                   saved[1].const_data_ptr<float>(), saved[2].const_data_ptr<float>());
    const auto [dz, dx_data, sum_data] =
        std::tuple(dresidual.data_ptr<float>(), dx.data_ptr<float>(), sums.data_ptr<float>());

    shards.for_each_tile(1, [&](int64_t shard, int64_t row, int64_t) {
      const int64_t offset = row * width;
      backpropagate_row(grad_output + offset, z + offset, weight_data, inverse_stddevs[row],
                        dz + offset, sum_data + shard * 2 * width, width);
      if (dropout == 0) return;
      std::copy_n(dz + offset, width, dx_data + offset);
      mask.apply(row, dx_data + offset, width);
    });
    const Tensor parameter_gradients = sums.sum(0);
    return {dx, dresidual, parameter_gradients[0], parameter_gradients[1], Tensor(), Tensor()};
  }
};

}  // namespace

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout) {
  return FusedAddNorm::apply(x.contiguous(), residual.contiguous(), weight, bias, dropout,
                             at::GradMode::is_enabled());
}

}  // namespace osgar::ops::cpu
