#pragma once

#include <ATen/core/Tensor.h>

#include "ops/cpu/kernel.h"

// Single-threaded GEMM on the JIT kernels of LibTorch's oneDNN. Callers multiply one tile at a
// time, so they can apply an epilogue while it is in cache. These kernels use the widest SIMD
// registers of every x86 CPU, which MKL does only on Intel CPUs.

namespace osgar::ops::cpu {

constexpr int64_t kPanelWidth = 64;  // columns: four AVX-512 registers, or eight of AVX2

struct MatrixView {
  const float* data;
  int64_t row_count;
  int64_t column_count;
  int64_t stride;              // between rows, or between columns if transposed
  bool is_transposed = false;  // column-major

  /// Views `tensor` as rows of its last dimension. It must be contiguous, or a row-major submatrix.
  static MatrixView from_tensor(const at::Tensor& tensor);

  [[nodiscard]] MatrixView t() const {
    return {data, column_count, row_count, stride, !is_transposed};
  }
  [[nodiscard]] MatrixView slice_rows(int64_t begin, int64_t length) const {
    return {data + begin * (is_transposed ? 1 : stride), length, column_count, stride,
            is_transposed};
  }
  [[nodiscard]] MatrixView slice_columns(int64_t begin, int64_t length) const {
    return t().slice_rows(begin, length).t();
  }
};

/// Returns `matrix`, copied only if MatrixView::from_tensor() cannot view it.
inline at::Tensor make_rows_contiguous(const at::Tensor& matrix) {
  return matrix.stride(1) == 1 ? matrix : matrix.contiguous();
}

/// Copies `input` to `output` in row-major order, with row stride `stride`.
void copy_row_major(const MatrixView& input, float* output, int64_t stride);

/// The kernel family that a PackedMatrix is laid out for.
enum class GemmKernel : uint8_t { kFloat32, kBfloat16, kSparse };

/// The right operand of repeated GEMMs, packed into contiguous column panels.
class PackedMatrix {
 public:
  /// Packs `right` for `kernel`, in parallel unless the caller is in a parallel region.
  void pack(const MatrixView& right, GemmKernel kernel);

  /// Computes output = left right, or output += left right with `accumulate`.
  void multiply(const MatrixView& left, float* output, int64_t stride,
                bool accumulate = false) const {
    multiply_columns(left, 0, column_count_, output, stride, accumulate);
  }
  /// Computes only columns [begin, end) of multiply(). `begin` is a multiple of kPanelWidth.
  void multiply_columns(const MatrixView& left, int64_t begin, int64_t end, float* output,
                        int64_t stride, bool accumulate = false) const;

  /// Returns the address of a float32 element. Each panel is stored in row-major order.
  [[nodiscard]] const float* get_pointer(int64_t row, int64_t column) const {
    return float_panels_.data() + column / panel_width_ * panel_width_ * depth_ +
           row * panel_width_ + column % panel_width_;
  }
  [[nodiscard]] int64_t get_column_count() const { return column_count_; }

 private:
  int64_t depth_ = 0;  // the row count, padded with zeros in bfloat16
  int64_t column_count_ = 0;
  int64_t panel_width_ = kPanelWidth;
  bool is_bfloat16_ = false;
  ScratchBuffer<float> float_panels_;        // [panel, row, column]
  ScratchBuffer<uint32_t> bfloat16_panels_;  // [panel, row / 2, column]: two rows interleaved
};

/// Computes output = left right in float32 without packing, for small operands that are used once.
void run_gemm(const MatrixView& left, const MatrixView& right, float* output, int64_t stride);

}  // namespace osgar::ops::cpu
