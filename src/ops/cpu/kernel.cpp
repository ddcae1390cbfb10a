#include "ops/cpu/kernel.h"

namespace osgar::ops::cpu {
namespace {

OSGAR_VECTORIZED void add_values(float* __restrict destination, const float* source,
                                 int64_t element_count) {
  for (int64_t i = 0; i < element_count; ++i) destination[i] += source[i];
}

}  // namespace

void add_in_place(float* destination, const float* source, int64_t element_count) {
  add_values(destination, source, element_count);
}

}  // namespace osgar::ops::cpu
