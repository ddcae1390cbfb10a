#pragma once

#include <memory>
#include <vector>

#include "ops/cpu/matrix.h"

// Sparse-dense GEMM. After ReLU and dropout, 60% of a layer's activations are zero at the
// start of training, and more later. These kernels reach about 75% of the dense throughput per
// nonzero entry, so they are faster below a density of about 75%.

namespace osgar::ops::cpu {

/// A non-owning view of a small matrix in compressed sparse row (CSR) format. kMaxDimension is
/// chosen so that the panel rows that its columns select fit in the L1 cache.
struct SparseBlock {
  static constexpr int64_t kMaxDimension = 96;
  static constexpr int64_t kPaddingCount = 8;  // entries past the end that kernels may access

  int64_t row_count;
  int64_t column_count;
  uint16_t* row_offsets;  // [row_count + 1]
  uint8_t* column_indices;
  float* values;

  [[nodiscard]] int64_t get_nonzero_count() const { return row_offsets[row_count]; }

  /// Stores the nonzero entries of `dense`, whose row stride is `stride`.
  void compress(const float* dense, int64_t stride) const;

  /// Writes the entries into `dense`, and leaves its other elements unchanged.
  void scatter(float* dense, int64_t stride) const;

  /// Writes the transpose to `transposed`. `extra_values` has the same sparsity pattern, and is
  /// permuted likewise into `transposed_extra_values`.
  void transpose(const SparseBlock& transposed, const float* extra_values,
                 float* transposed_extra_values) const;

  /// Computes output += this right[first_row : first_row + column_count]. The column count of
  /// `right` is a multiple of kPanelWidth.
  void multiply(const PackedMatrix& right, int64_t first_row, float* output, int64_t stride) const;

  /// Sets each entry (r, c) to scale * dot(left[r], right[first_row + c]).
  void compute_sddmm(const MatrixView& left, const PackedMatrix& right, int64_t first_row,
                     float scale) const;
};

/// An arena that stores sparse blocks consecutively, and allocates one slab at a time.
class SparseBlockArena {
 public:
  /// Returns an uninitialized block. Without commit_block(), the next call reuses its memory.
  SparseBlock get_next_block(int64_t row_count, int64_t column_count);
  void commit_block(const SparseBlock& block);

  [[nodiscard]] const SparseBlock& get_block(int64_t index) const { return blocks_[index]; }

 private:
  struct Slab {
    static constexpr int64_t kEntryCapacity = 1 << 17;
    static constexpr int64_t kOffsetCapacity = 1 << 13;
    float values[kEntryCapacity + SparseBlock::kPaddingCount];
    uint8_t column_indices[kEntryCapacity + SparseBlock::kPaddingCount];
    uint16_t row_offsets[kOffsetCapacity];
  };

  std::vector<std::unique_ptr<Slab>> slabs_;
  int64_t used_entry_count_ = Slab::kEntryCapacity;  // used in the last slab
  int64_t used_offset_count_ = Slab::kOffsetCapacity;
  std::vector<SparseBlock> blocks_;
};

}  // namespace osgar::ops::cpu
