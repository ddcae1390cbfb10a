#include "ops/cpu/dropout_mask.h"

#include <ATen/CPUGeneratorImpl.h>

#include <cmath>
#include <mutex>

#include "base/hash.h"
#include "ops/cpu/kernel.h"
#include "torch_utils/random.h"

namespace osgar::ops::cpu {
namespace {

constexpr uint32_t kLevelCount = 1 << 16;

/// Returns 32 random bits for `column`. It uses only multiplications and shifts, which vectorize.
inline uint32_t hash_column(uint32_t column, uint64_t row_key) {
  uint32_t bits = column * 0x9e3779b9U + static_cast<uint32_t>(row_key);
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU + static_cast<uint32_t>(row_key >> 32);
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

/// Masks values[i] with the low 16 bits of one hash, and values[i + half_count] with the high 16.
OSGAR_VECTORIZED void apply_dropout(float* values, int value_count, uint64_t row_key,
                                    uint32_t threshold, float scale) {
  const int half_count = value_count / 2;
  float* second_half = values + half_count;
#pragma omp simd
  for (int i = 0; i < half_count; ++i) {
    const uint32_t bits = hash_column(i, row_key);
    values[i] *= bits % kLevelCount < threshold ? 0.0F : scale;
    second_half[i] *= bits / kLevelCount < threshold ? 0.0F : scale;
  }
  if (value_count % 2 == 1) {
    second_half[half_count] *=
        hash_column(half_count, row_key) % kLevelCount < threshold ? 0.0F : scale;
  }
}

}  // namespace

DropoutMask::DropoutMask(double rate, int64_t key)
    : key_(key),
      threshold_(std::min<uint32_t>(std::lround(rate * kLevelCount), kLevelCount - 1)),
      scale_(static_cast<float>(kLevelCount) / static_cast<float>(kLevelCount - threshold_)) {}

int64_t DropoutMask::draw_key(double rate) {
  if (rate == 0) return 0;
  at::Generator generator = torch_utils::get_generator(at::kCPU);
  const std::scoped_lock lock(generator.mutex());
  return static_cast<int64_t>(generator.get<at::CPUGeneratorImpl>()->random64());
}

void DropoutMask::apply(int64_t row, float* values, int64_t value_count) const {
  if (threshold_ > 0)
    apply_dropout(values, static_cast<int>(value_count), hash_combine(key_, row), threshold_,
                  scale_);
}

}  // namespace osgar::ops::cpu
