#include "ops/cpu/matrix.h"

#include <ATen/native/CPUBlas.h>

#include <bit>

namespace osgar::ops::cpu {
namespace {

using at::native::cpublas::brgemm;

constexpr int64_t kLeftRowAlignment = 48;
constexpr int64_t kMaxLeftElementCount = 48 << 10;
constexpr int64_t kBfloat16DepthAlignment = 32;  // required by the bfloat16 kernels

/// Transposes an 8 x 8 block by interleaving row i with row i + 4, three times.
[[gnu::always_inline]] inline void transpose_block(const float* input, int64_t input_stride,
                                                   float* output, int64_t output_stride) {
  Float32x8 rows[8];
  Float32x8 pairs[8];
  for (int i = 0; i < 8; ++i)
    rows[i] = *reinterpret_cast<const Float32x8*>(input + i * input_stride);
  for (int round = 0; round < 3; ++round) {
    for (int64_t i = 0; i < 4; ++i) {
      pairs[2 * i] = __builtin_shufflevector(rows[i], rows[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      pairs[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
    for (int i = 0; i < 8; ++i) rows[i] = pairs[i];
  }
  for (int i = 0; i < 8; ++i) *reinterpret_cast<Float32x8*>(output + i * output_stride) = rows[i];
}

/// Computes output[c][r] = input[r][c]. The last block of each axis overlaps the previous one.
OSGAR_VECTORIZED void transpose_floats(const float* input, int64_t row_count, int64_t column_count,
                                       int64_t input_stride, float* output, int64_t output_stride) {
  if (row_count < 8 || column_count < 8) {
    for (int64_t r = 0; r < row_count; ++r) {
      for (int64_t c = 0; c < column_count; ++c)
        output[c * output_stride + r] = input[r * input_stride + c];
    }
    return;
  }
  for (int64_t next_column = 0; next_column < column_count; next_column += 8) {
    const int64_t column = std::min(next_column, column_count - 8);
    for (int64_t next_row = 0; next_row < row_count; next_row += 8) {
      const int64_t row = std::min(next_row, row_count - 8);
      transpose_block(input + row * input_stride + column, input_stride,
                      output + column * output_stride + row, output_stride);
    }
  }
}

/// Copies `input` to `output` with SIMD, which for short rows is faster than one memcpy per row.
OSGAR_VECTORIZED void copy_rows(MatrixView input, float* output, int64_t stride) {
  const int64_t vectorized_count = input.column_count / 8 * 8;
  for (int64_t r = 0; r < input.row_count; ++r, input.data += input.stride, output += stride) {
    for (int64_t c = 0; c < vectorized_count; c += 8) {
      *reinterpret_cast<Float32x8*>(output + c) =
          *reinterpret_cast<const Float32x8*>(input.data + c);
    }
    for (int64_t c = vectorized_count; c < input.column_count; ++c) output[c] = input.data[c];
  }
}

/// Rounds `value` to the nearest bfloat16, ties to even. A NaN produced by arithmetic stays NaN.
inline uint32_t round_to_bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

OSGAR_VECTORIZED void round_row(const float* input, uint16_t* output, int64_t element_count) {
  for (int64_t i = 0; i < element_count; ++i) output[i] = round_to_bfloat16_bits(input[i]);
}

OSGAR_VECTORIZED void round_row_pairs(const float* panel, uint32_t* output, int64_t pair_count) {
  for (int64_t pair = 0; pair < pair_count;
       ++pair, panel += 2 * kPanelWidth, output += kPanelWidth) {
    for (int64_t i = 0; i < kPanelWidth; ++i) {
      output[i] = round_to_bfloat16_bits(panel[i]) | round_to_bfloat16_bits(panel[kPanelWidth + i])
                                                         << 16;
    }
  }
}

/// Returns `matrix` if it is row-major, and otherwise a row-major copy in `scratch`.
MatrixView to_row_major(const MatrixView& matrix, ScratchBuffer<float>& scratch) {
  if (!matrix.is_transposed) return matrix;
  const int64_t stride = round_up(matrix.column_count, 16);
  copy_row_major(matrix, scratch.reserve(matrix.row_count * stride), stride);
  return {scratch.data(), matrix.row_count, matrix.column_count, stride};
}

const at::BFloat16* convert_to_bfloat16(const MatrixView& matrix, int64_t padded_column_count) {
  thread_local ScratchBuffer<uint16_t> scratch;
  uint16_t* output = scratch.reserve(matrix.row_count * padded_column_count);
  for (int64_t r = 0; r < matrix.row_count; ++r, output += padded_column_count) {
    round_row(matrix.data + r * matrix.stride, output, matrix.column_count);
    std::fill(output + matrix.column_count, output + padded_column_count, 0);
  }
  return reinterpret_cast<const at::BFloat16*>(scratch.data());
}

}  // namespace

MatrixView MatrixView::from_tensor(const at::Tensor& tensor) {
  const int64_t column_count = tensor.size(-1);
  const bool is_submatrix = tensor.dim() == 2 && tensor.stride(1) == 1;
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous() || is_submatrix);
  return {tensor.const_data_ptr<float>(), tensor.numel() / column_count, column_count,
          tensor.is_contiguous() ? column_count : tensor.stride(0)};
}

void copy_row_major(const MatrixView& input, float* output, int64_t stride) {
  if (input.is_transposed)
    return transpose_floats(input.data, input.column_count, input.row_count, input.stride, output,
                            stride);
  copy_rows(input, output, stride);
}

void PackedMatrix::pack(const MatrixView& right, GemmKernel kernel) {
  is_bfloat16_ = kernel == GemmKernel::kBfloat16;
  // With the 16 registers of AVX2, oneDNN's kernels are 15% faster on panels of half the width.
  panel_width_ = kernel == GemmKernel::kFloat32 && !has_avx512() ? kPanelWidth / 2 : kPanelWidth;
  column_count_ = right.column_count;
  depth_ = is_bfloat16_ ? round_up(right.row_count, kBfloat16DepthAlignment) : right.row_count;
  const int64_t panel_count = round_up(column_count_, panel_width_) / panel_width_;
  const int64_t panel_size = depth_ * panel_width_;
  float* float_panels = is_bfloat16_ ? nullptr : float_panels_.reserve(panel_count * panel_size);
  uint32_t* bfloat16_panels =
      is_bfloat16_ ? bfloat16_panels_.reserve(panel_count * panel_size / 2) : nullptr;
  at::parallel_for(0, panel_count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t p = begin; p < end; ++p) {
      thread_local ScratchBuffer<float> scratch;
      float* panel = is_bfloat16_ ? scratch.reserve(panel_size) : float_panels + p * panel_size;
      const int64_t width = std::min(panel_width_, column_count_ - p * panel_width_);
      copy_row_major(right.slice_columns(p * panel_width_, width), panel, panel_width_);
      if (!is_bfloat16_) continue;
      std::fill(panel + right.row_count * kPanelWidth, panel + panel_size, 0.0F);
      round_row_pairs(panel, bfloat16_panels + p * panel_size / 2, depth_ / 2);
    }
  });
}

void PackedMatrix::multiply_columns(const MatrixView& left, int64_t begin, int64_t end,
                                    float* output, int64_t stride, bool accumulate) const {
  thread_local ScratchBuffer<float> staged_left;
  const auto* bfloat16_panels = reinterpret_cast<const at::BFloat16*>(bfloat16_panels_.data());
  // A block of rows must fit in the L2 cache.
  const int64_t rows_per_block =
      kLeftRowAlignment *
      std::clamp<int64_t>(kMaxLeftElementCount / kLeftRowAlignment / depth_, 1, 32);
  for (int64_t row = 0; row < left.row_count; row += rows_per_block) {
    const MatrixView block = to_row_major(
        left.slice_rows(row, std::min(rows_per_block, left.row_count - row)), staged_left);
    const at::BFloat16* left_bfloat16 = is_bfloat16_ ? convert_to_bfloat16(block, depth_) : nullptr;
    for (int64_t column = begin; column < end; column += panel_width_) {
      const int64_t width = std::min(panel_width_, end - column);
      float* output_block = output + row * stride + column;
      if (is_bfloat16_) {
        brgemm(block.row_count, width, depth_, depth_, panel_width_, stride, accumulate,
               left_bfloat16, bfloat16_panels + column * depth_, output_block, /*is_vnni=*/true);
      } else {
        brgemm(block.row_count, width, depth_, block.stride, panel_width_, stride, accumulate,
               block.data, get_pointer(0, column), output_block);
      }
    }
  }
  ::at::native::cpublas::brgemm_release(/*is_vnni=*/is_bfloat16_);
}

void run_gemm(const MatrixView& left, const MatrixView& right, float* output, int64_t stride) {
  thread_local ScratchBuffer<float> staged_left;
  thread_local ScratchBuffer<float> staged_right;
  const MatrixView left_rows = to_row_major(left, staged_left);
  const MatrixView right_rows = to_row_major(right, staged_right);
  brgemm(left_rows.row_count, right_rows.column_count, left_rows.column_count, left_rows.stride,
         right_rows.stride, stride, false, left_rows.data, right_rows.data, output);
}

}  // namespace osgar::ops::cpu
