#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// Zeroes each value with probability `rate`, and scales the others by 1 / (1 - rate).
at::Tensor dropout(const at::Tensor& x, double rate);

}  // namespace osgar::ops
