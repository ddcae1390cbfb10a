#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <vector>

#include "io/pickle/value.h"
#include "support/files.h"
#include "torch_utils/random.h"

namespace osgar::testing {

using at::Tensor;

/// Returns the CPU, followed by the first GPU if there is one.
std::vector<at::Device> get_test_devices();

/// Returns whether |actual - expected| <= rtol |expected| + atol, in the L2 norm over all elements.
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                    double rtol = 1e-5, double atol = 1e-7);

/// Converts a pickled NumPy array or scalar to a float64 tensor.
Tensor to_tensor(const io::PickleValue& array);

using Op = std::function<Tensor(const std::vector<Tensor>&)>;

/// Calls `body` with the device of each fused back end: the CPU kernels, then the CUDA kernels,
/// on a GPU if one is available and otherwise on the emulator.
void for_each_backend(const std::function<void(at::Device)>& body);

/// Calls `body` with the device of the CUDA kernels only.
void for_each_cuda_backend(const std::function<void(at::Device)>& body);

/// Compares `op` in float32, on each back end, with the reference in float64: the output, and the
/// gradient of each floating-point input.
void expect_matches_reference(const Op& op, const std::vector<Tensor>& inputs,
                              double tolerance = 1e-5);

/// Compares `op` under autocast, on each CUDA back end, with inputs[0] in bfloat16.
void expect_bfloat16_matches_reference(const Op& op, std::vector<Tensor> inputs);

/// Compares the gradient of a stochastic `op`, on each back end, with finite differences under one
/// dropout mask.
void expect_backward_reuses_dropout_mask(const Op& op, const std::vector<Tensor>& inputs);

/// Returns a random [B, N] bool presence mask with N members in set 0 and one member in set 1.
Tensor make_ragged_mask(int64_t set_count, int64_t slot_count);

}  // namespace osgar::testing
