#include "ops/cpu/sparse.h"

#include <array>
#include <cstring>
#include <numeric>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace osgar::ops::cpu {
namespace {

using Float32x4 = float __attribute__((vector_size(16), aligned(4), may_alias));
using Float32x16 = float __attribute__((vector_size(64), aligned(4), may_alias));
using Int32x4 = int32_t __attribute__((vector_size(16)));

// Selects a vector type by lane count, since a template argument loses its type attributes.
template <int kLaneCount>
struct SimdVector;
template <>
struct SimdVector<8> {
  using Type = Float32x8;
};
template <>
struct SimdVector<16> {
  using Type = Float32x16;
};

#ifdef __x86_64__

/// Maps each 8-bit mask to the indices of its set bits, one byte per index.
constexpr auto kSetBits = [] {
  std::array<uint64_t, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (int bit = 7; bit >= 0; --bit) {
      if ((mask >> bit & 1) != 0) table[mask] = table[mask] << 8 | bit;
    }
  }
  return table;
}();

/// Writes the nonzero entries of `row`, and returns their count. `column_count` is a multiple of 8.
[[gnu::target("avx2,popcnt")]] int64_t compress_row_avx2(const float* row, int64_t column_count,
                                                         uint8_t* column_indices, float* values) {
  constexpr uint64_t kByteBroadcast = 0x0101010101010101;
  int64_t nonzero_count = 0;
  for (int64_t column = 0; column < column_count; column += 8) {
    const __m256 vector = _mm256_loadu_ps(row + column);
    const unsigned mask =
        _mm256_movemask_ps(_mm256_cmp_ps(vector, _mm256_setzero_ps(), _CMP_NEQ_UQ));
    const uint64_t nonzero_columns = kSetBits[mask] + column * kByteBroadcast;
    std::memcpy(column_indices + nonzero_count, &nonzero_columns, sizeof nonzero_columns);
    _mm256_storeu_ps(
        values + nonzero_count,
        _mm256_permutevar8x32_ps(vector, _mm256_cvtepu8_epi32(_mm_loadu_si64(&kSetBits[mask]))));
    nonzero_count += __builtin_popcount(mask);
  }
  return nonzero_count;
}

#else

int64_t compress_row_avx2(const float*, int64_t, uint8_t*, float*) { return 0; }

#endif

/// The current panel and the next. The hardware prefetcher cannot predict irregular accesses, so
/// the kernels prefetch the next panel, one row per iteration.
struct PanelPair {
  const float* current;
  const float* next;

  [[gnu::always_inline]] void prefetch(int64_t row, int64_t row_count) const {
    if (row >= row_count) return;
    for (int64_t i = 0; i < kPanelWidth; i += 16)
      __builtin_prefetch(next + row * kPanelWidth + i, 0, 2);
  }
};

PanelPair get_panel_pair(const PackedMatrix& right, int64_t first_row, int64_t row_count,
                         int64_t column) {
  const bool is_last_panel = column + kPanelWidth == right.get_column_count();
  return {right.get_pointer(first_row, column),
          is_last_panel ? right.get_pointer(first_row + row_count, 0)
                        : right.get_pointer(first_row, column + kPanelWidth)};
}

template <int kLaneCount>
[[gnu::always_inline]] inline void multiply_panel(SparseBlock block, PanelPair panels,
                                                  float* output, int64_t stride) {
  using Register = SimdVector<kLaneCount>::Type;
  constexpr int kRegisterCount = kPanelWidth / kLaneCount;
  for (int64_t r = 0; r < block.row_count; ++r) {
    panels.prefetch(r, block.column_count);
    auto* row = reinterpret_cast<Register*>(output + r * stride);
    Register sums[kRegisterCount];
#pragma GCC unroll 8
    for (int i = 0; i < kRegisterCount; ++i) sums[i] = row[i];
    for (int64_t e = block.row_offsets[r], end = block.row_offsets[r + 1]; e < end; ++e) {
      const auto* right_row =
          reinterpret_cast<const Register*>(panels.current + block.column_indices[e] * kPanelWidth);
#pragma GCC unroll 8
      for (int i = 0; i < kRegisterCount; ++i) sums[i] += block.values[e] * right_row[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRegisterCount; ++i) row[i] = sums[i];
  }
}

/// Returns the horizontal sum of each of the four `rows`.
[[gnu::always_inline]] inline Float32x4 reduce_horizontally(const Float32x8 (&rows)[4]) {
  const Float32x8 sums01 = __builtin_shufflevector(rows[0], rows[1], 0, 8, 1, 9, 4, 12, 5, 13) +
                           __builtin_shufflevector(rows[0], rows[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const Float32x8 sums23 = __builtin_shufflevector(rows[2], rows[3], 0, 8, 1, 9, 4, 12, 5, 13) +
                           __builtin_shufflevector(rows[2], rows[3], 2, 10, 3, 11, 6, 14, 7, 15);
  const Float32x8 half_sums = __builtin_shufflevector(sums01, sums23, 0, 1, 8, 9, 4, 5, 12, 13) +
                              __builtin_shufflevector(sums01, sums23, 2, 3, 10, 11, 6, 7, 14, 15);
  return __builtin_shufflevector(half_sums, half_sums, 0, 1, 2, 3) +
         __builtin_shufflevector(half_sums, half_sums, 4, 5, 6, 7);
}

template <int kLaneCount>
[[gnu::always_inline]] inline void compute_panel_sddmm(SparseBlock block, PanelPair panels,
                                                       const float* left, int64_t stride,
                                                       float scale) {
  using Register = SimdVector<kLaneCount>::Type;
  constexpr int kRegisterCount = kPanelWidth / kLaneCount;
  for (int64_t r = 0; r < block.row_count; ++r) {
    panels.prefetch(r, block.column_count);
    Register row[kRegisterCount];
#pragma GCC unroll 8
    for (int i = 0; i < kRegisterCount; ++i)
      row[i] = scale * reinterpret_cast<const Register*>(left + r * stride)[i];
    // Processes 4 entries per iteration. Past the end of the row, the last entry repeats and its
    // result is discarded.
    for (int e = block.row_offsets[r], end = block.row_offsets[r + 1]; e < end; e += 4) {
      Float32x8 dots[4];
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const auto* right_row = reinterpret_cast<const Register*>(
            panels.current + block.column_indices[std::min(e + j, end - 1)] * kPanelWidth);
        Register dot = row[0] * right_row[0];
#pragma GCC unroll 8
        for (int i = 1; i < kRegisterCount; ++i) dot += row[i] * right_row[i];
        dots[j] = __builtin_shufflevector(dot, dot, 0, 1, 2, 3, 4, 5, 6, 7);
        if constexpr (kLaneCount == 16)
          dots[j] += __builtin_shufflevector(dot, dot, 8, 9, 10, 11, 12, 13, 14, 15);
      }
      *reinterpret_cast<Float32x4*>(block.values + e) +=
          Int32x4{0, 1, 2, 3} < end - e ? reduce_horizontally(dots) : Float32x4{};
    }
  }
}

OSGAR_VECTORIZED void multiply_block(SparseBlock block, PanelPair panels, float* output,
                                     int64_t stride) {
  has_avx512() ? multiply_panel<16>(block, panels, output, stride)
               : multiply_panel<8>(block, panels, output, stride);
}

OSGAR_VECTORIZED void compute_block_sddmm(SparseBlock block, PanelPair panels, const float* left,
                                          int64_t stride, float scale) {
  has_avx512() ? compute_panel_sddmm<16>(block, panels, left, stride, scale)
               : compute_panel_sddmm<8>(block, panels, left, stride, scale);
}

}  // namespace

void SparseBlock::compress(const float* dense, int64_t stride) const {
  const int64_t vectorized_count = OSGAR_CPU_HAS("avx2") ? column_count / 8 * 8 : 0;
  int64_t nonzero_count = 0;
  for (int64_t r = 0; r < row_count; ++r, dense += stride) {
    row_offsets[r] = nonzero_count;
    if (vectorized_count > 0)
      nonzero_count += compress_row_avx2(dense, vectorized_count, column_indices + nonzero_count,
                                         values + nonzero_count);
    for (int64_t column = vectorized_count; column < column_count; ++column) {
      column_indices[nonzero_count] = column;
      values[nonzero_count] = dense[column];
      nonzero_count += dense[column] != 0 ? 1 : 0;
    }
  }
  row_offsets[row_count] = nonzero_count;
}

void SparseBlock::scatter(float* dense, int64_t stride) const {
  for (int64_t r = 0; r < row_count; ++r, dense += stride) {
    for (int64_t e = row_offsets[r], end = row_offsets[r + 1]; e < end; ++e)
      dense[column_indices[e]] = values[e];
  }
}

void SparseBlock::transpose(const SparseBlock& transposed, const float* extra_values,
                            float* transposed_extra_values) const {
  // The blocks are copied, since the compiler must assume that a uint8_t store aliases them.
  const SparseBlock source = *this;
  const SparseBlock target = transposed;
  std::array<uint32_t, kMaxDimension + 1> next_indices{};
  for (int64_t e = 0, end = get_nonzero_count(); e < end; ++e)
    ++next_indices[source.column_indices[e] + 1];
  std::partial_sum(next_indices.begin(), next_indices.end(), next_indices.begin());
  std::copy_n(next_indices.begin(), column_count + 1, target.row_offsets);
  for (int64_t r = 0; r < source.row_count; ++r) {
    for (int64_t e = source.row_offsets[r], end = source.row_offsets[r + 1]; e < end; ++e) {
      const uint32_t index = next_indices[source.column_indices[e]]++;
      target.column_indices[index] = r;
      target.values[index] = source.values[e];
      transposed_extra_values[index] = extra_values[e];
    }
  }
}

void SparseBlock::multiply(const PackedMatrix& right, int64_t first_row, float* output,
                           int64_t stride) const {
  for (int64_t column = 0; column < right.get_column_count(); column += kPanelWidth) {
    multiply_block(*this, get_panel_pair(right, first_row, column_count, column), output + column,
                   stride);
  }
}

void SparseBlock::compute_sddmm(const MatrixView& left, const PackedMatrix& right,
                                int64_t first_row, float scale) const {
  std::fill_n(values, get_nonzero_count() + kPaddingCount, 0.0F);
  for (int64_t column = 0; column < right.get_column_count(); column += kPanelWidth) {
    compute_block_sddmm(*this, get_panel_pair(right, first_row, column_count, column),
                        left.data + column, left.stride, scale);
  }
}

SparseBlock SparseBlockArena::get_next_block(int64_t row_count, int64_t column_count) {
  if (used_entry_count_ + row_count * column_count > Slab::kEntryCapacity ||
      used_offset_count_ + row_count + 1 > Slab::kOffsetCapacity) {
    slabs_.push_back(std::make_unique_for_overwrite<Slab>());
    used_entry_count_ = used_offset_count_ = 0;
  }
  Slab& slab = *slabs_.back();
  return {row_count, column_count, slab.row_offsets + used_offset_count_,
          slab.column_indices + used_entry_count_, slab.values + used_entry_count_};
}

void SparseBlockArena::commit_block(const SparseBlock& block) {
  blocks_.push_back(block);
  used_entry_count_ += block.get_nonzero_count();
  used_offset_count_ += block.row_count + 1;
}

}  // namespace osgar::ops::cpu
