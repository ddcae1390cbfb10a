#pragma once

#include <torch/csrc/autograd/custom_function.h>

#include "ops/cpu/ops.h"

namespace osgar::ops::cpu {
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
}  // namespace osgar::ops::cpu
