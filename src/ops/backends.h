#pragma once

#include "ops/cpu/ops.h"
#include "ops/cuda/ops.h"
#include "ops/dispatch.h"
#include "ops/reference/ops.h"

// The implementations that each <op>.cpp dispatches to. Only those files include this header.
namespace osgar::ops {
using at::Tensor;
}  // namespace osgar::ops
