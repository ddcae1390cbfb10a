#pragma once

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <cstdint>

// Compiles a function once per instruction set; the loader selects the one for this CPU.
#ifdef __x86_64__
#define OSGAR_VECTORIZED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define OSGAR_CPU_HAS(feature) (__builtin_cpu_supports(feature) != 0)
#else
#define OSGAR_VECTORIZED
#define OSGAR_CPU_HAS(feature) false
#endif

namespace osgar::ops::cpu {

inline bool has_avx512() { return OSGAR_CPU_HAS("avx512vl"); }

using Float32x8 = float __attribute__((vector_size(32), aligned(4), may_alias));

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// An aligned buffer whose capacity only grows. Declare it thread_local where it is used.
template <typename T>
class ScratchBuffer {
 public:
  /// Returns storage for `element_count` elements, and invalidates the previous contents.
  T* reserve(int64_t element_count) {
    if (element_count > capacity_) {
      memory_ = c10::GetCPUAllocator()->allocate(element_count * sizeof(T));
      capacity_ = element_count;
    }
    return data();
  }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

 private:
  c10::DataPtr memory_;
  int64_t capacity_ = 0;
};

/// A partition of rows into one contiguous shard per thread. It depends only on the row count and
/// the thread count, so reductions over shards are reproducible.
class RowShards {
 public:
  RowShards(int64_t row_count, int64_t min_shard_row_count) : row_count_(row_count) {
    constexpr int64_t kRowAlignment = 4;  // fewer distinct sizes mean fewer generated kernels
    const int64_t requested_count =
        std::clamp<int64_t>(row_count / min_shard_row_count, 1, at::get_num_threads());
    rows_per_shard_ = round_up(
        std::max<int64_t>((row_count + requested_count - 1) / requested_count, 1), kRowAlignment);
  }

  [[nodiscard]] int64_t get_shard_count() const {
    return (row_count_ + rows_per_shard_ - 1) / rows_per_shard_;
  }

  /// Calls body(shard, first_row, row_count) for each tile, in parallel over shards.
  template <typename Body>
  void for_each_tile(int64_t tile_height, const Body& body) const {
    at::parallel_for(0, get_shard_count(), 1, [&](int64_t first_shard, int64_t end_shard) {
      for (int64_t shard = first_shard; shard < end_shard; ++shard) {
        const int64_t end = std::min(row_count_, (shard + 1) * rows_per_shard_);
        for (int64_t row = shard * rows_per_shard_; row < end; row += tile_height) {
          body(shard, row, std::min(tile_height, end - row));
        }
      }
    });
  }

  [[nodiscard]] bool is_shard_start(int64_t row) const { return row % rows_per_shard_ == 0; }

 private:
  int64_t row_count_;
  int64_t rows_per_shard_;
};

void add_in_place(float* destination, const float* source, int64_t element_count);

}  // namespace osgar::ops::cpu
