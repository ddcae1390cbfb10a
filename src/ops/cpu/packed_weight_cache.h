#pragma once

#include "ops/cpu/matrix.h"

namespace osgar::ops::cpu {

/// Returns the packed transpose of `weight` [out, in]. It is cached, since packing costs as much as
/// a GEMM with dozens of rows, until `weight` is freed or its version counter changes. Every
/// in-place operator increments that counter.
const PackedMatrix& get_packed_transpose(const at::Tensor& weight, GemmKernel kernel);

}  // namespace osgar::ops::cpu
