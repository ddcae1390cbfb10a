#include <cmath>

#include "ops/cpu/autograd.h"
#include "ops/cpu/dropout_mask.h"
#include "ops/cpu/exp.h"
#include "ops/cpu/matrix.h"

namespace osgar::ops::cpu {
namespace {

/// Replaces each row of `scores`, [length, length], with softmax(scale * row).
OSGAR_VECTORIZED void apply_row_softmax(float* scores, int64_t length, float scale) {
  for (float* row = scores; row < scores + length * length; row += length) {
    float maximum = row[0];
#pragma omp simd reduction(max : maximum)
    for (int64_t j = 0; j < length; ++j) maximum = std::max(maximum, row[j]);
    for (int64_t j = 0; j < length; ++j) row[j] = scale * (row[j] - maximum);
  }
  for (int64_t i = 0; i < length * length; ++i) scores[i] = compute_exp_nonpositive(scores[i]);
  for (float* row = scores; row < scores + length * length; row += length) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < length; ++j) sum += row[j];
    const float inverse_sum = 1 / sum;
    for (int64_t j = 0; j < length; ++j) row[j] *= inverse_sum;
  }
}

/// Replaces the gradient `dp` of the weights with that of the scores: scale p (dp - sum(p dp)).
OSGAR_VECTORIZED void backpropagate_softmax(const float* p, float* __restrict dp, int64_t length,
                                            float scale) {
  for (int64_t i = 0; i < length; ++i, p += length, dp += length) {
    float dot = 0;
#pragma omp simd reduction(+ : dot)
    for (int64_t j = 0; j < length; ++j) dot += p[j] * dp[j];
    for (int64_t j = 0; j < length; ++j) dp[j] = scale * p[j] * (dp[j] - dot);
  }
}

/// The location of one attention head of one set in one frame.
struct HeadSlice {
  int64_t index;  // among all heads, sets and frames
  int64_t member_count;
  int64_t head_dim;
  int64_t width;        // D
  int64_t first_token;  // of the first member, in a tensor viewed as [tokens, width]
  int64_t frame_count;  // also the token stride between members
  int64_t first_column;

  /// Returns the offset of this head's `part` in a tensor [tokens, part_count * D].
  [[nodiscard]] int64_t get_offset(int64_t part, int64_t part_count) const {
    return (first_token * part_count + part) * width + first_column;
  }
  [[nodiscard]] int64_t get_stride(int64_t part_count) const {
    return frame_count * part_count * width;
  }
  [[nodiscard]] MatrixView view_part(const float* data, int64_t part, int64_t part_count) const {
    return {data + get_offset(part, part_count), member_count, head_dim, get_stride(part_count)};
  }
  [[nodiscard]] MatrixView view_square(const float* data) const {
    return {data, member_count, member_count, member_count};
  }
  [[nodiscard]] int64_t get_pair_count() const { return member_count * member_count; }
  [[nodiscard]] float get_scale() const { return 1 / std::sqrt(static_cast<float>(head_dim)); }
};

int64_t count_frames(const Tensor& qkv) { return qkv.numel() / qkv.size(0) / qkv.size(-1); }

template <typename Body>
void for_each_head(const Tensor& qkv, const std::vector<int64_t>& first_rows, int64_t head_count,
                   const Body& body) {
  const int64_t width = qkv.size(-1) / 3;
  const int64_t frame_count = count_frames(qkv);
  const int64_t total_head_count = (std::ssize(first_rows) - 1) * frame_count * head_count;
  at::parallel_for(0, total_head_count, 4, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t set_index = index / head_count / frame_count;
      const int64_t member_count = first_rows[set_index + 1] - first_rows[set_index];
      if (member_count == 0) continue;
      body(HeadSlice{index, member_count, width / head_count, width,
                     first_rows[set_index] * frame_count + index / head_count % frame_count,
                     frame_count, index % head_count * (width / head_count)});
    }
  });
}

/// Returns a thread-local copy of `weights` with `mask` applied.
MatrixView copy_with_dropout(const HeadSlice& head, const float* weights, const DropoutMask& mask) {
  thread_local ScratchBuffer<float> scratch;
  std::copy_n(weights, head.get_pair_count(), scratch.reserve(head.get_pair_count()));
  mask.apply(head.index, scratch.data(), head.get_pair_count());
  return head.view_square(scratch.data());
}

struct FusedAttention : torch::autograd::Function<FusedAttention> {
  static Tensor forward(AutogradContext* context, const Tensor& qkv, const PackedLayout& sets,
                        int64_t head_count, double dropout) {
    std::vector<int64_t> first_rows(sets.get_set_count() + 1);
    for (int64_t set = 0; set <= sets.get_set_count(); ++set)
      first_rows[set] = sets.get_first_row(set);
    at::DimVector output_shape(qkv.sizes());
    output_shape.back() /= 3;
    Tensor y = at::empty(output_shape, qkv.options());
    const int64_t pair_count = sets.get_slot_count() * sets.get_slot_count();
    const Tensor weights = at::empty(
        {sets.get_set_count() * count_frames(qkv) * head_count, pair_count}, qkv.options());
    const int64_t mask_key = DropoutMask::draw_key(dropout);
    const DropoutMask mask(dropout, mask_key);
    const auto* input = qkv.const_data_ptr<float>();
    auto* output = y.data_ptr<float>();
    auto* all_weights = weights.data_ptr<float>();

    for_each_head(qkv, first_rows, head_count, [&](const HeadSlice& head) {
      float* p = all_weights + head.index * pair_count;
      // P = softmax(scale Q K^T), y = dropout(P) V
      run_gemm(head.view_part(input, 0, 3), head.view_part(input, 1, 3).t(), p, head.member_count);
      apply_row_softmax(p, head.member_count, head.get_scale());
      run_gemm(copy_with_dropout(head, p, mask), head.view_part(input, 2, 3),
               output + head.get_offset(0, 1), head.get_stride(1));
    });
    context->save_for_backward({qkv, weights});
    context->saved_data["first_rows"] = first_rows;
    context->saved_data["head_count"] = head_count;
    context->saved_data["dropout"] = dropout;
    context->saved_data["key"] = mask_key;
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& qkv = saved[0];
    const MatrixView weights = MatrixView::from_tensor(saved[1]);
    auto& saved_data = context->saved_data;
    const DropoutMask mask(saved_data["dropout"].toDouble(), saved_data["key"].toInt());
    const Tensor dy = gradients[0].contiguous();
    const Tensor dqkv = at::empty_like(qkv);
    const auto* input = qkv.const_data_ptr<float>();
    auto* output = dqkv.data_ptr<float>();

    const std::vector<int64_t> first_rows = saved_data["first_rows"].toIntVector();
    for_each_head(qkv, first_rows, saved_data["head_count"].toInt(), [&](const HeadSlice& head) {
      thread_local ScratchBuffer<float> scratch;
      const float* p = weights.slice_rows(head.index, 1).data;
      float* ds = scratch.reserve(head.get_pair_count());
      const MatrixView grad_output = head.view_part(dy.const_data_ptr<float>(), 0, 1);
      const auto write_gradient = [&](int64_t part, MatrixView left, MatrixView right) {
        run_gemm(left, right, output + head.get_offset(part, 3), head.get_stride(3));
      };
      // dV = P^T dy, dP = dy V^T
      write_gradient(2, copy_with_dropout(head, p, mask).t(), grad_output);
      run_gemm(grad_output, head.view_part(input, 2, 3).t(), ds, head.member_count);
      mask.apply(head.index, ds, head.get_pair_count());
      backpropagate_softmax(p, ds, head.member_count, head.get_scale());
      write_gradient(0, head.view_square(ds), head.view_part(input, 1, 3));      // dQ = dS K
      write_gradient(1, head.view_square(ds).t(), head.view_part(input, 0, 3));  // dK = dS^T Q
    });
    return {dqkv, Tensor(), Tensor(), Tensor()};
  }
};

}  // namespace

Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout) {
  return FusedAttention::apply(qkv.contiguous(), sets, head_count, dropout);
}

}  // namespace osgar::ops::cpu
