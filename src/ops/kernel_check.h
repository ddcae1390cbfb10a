#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <string>

namespace osgar::ops {

using NamedTensors = std::map<std::string, at::Tensor>;

/// Returns whether `device` uses the CUDA kernels on an untested architecture.
bool uses_untested_kernels(at::Device device);

/// If uses_untested_kernels(), calls `compute_results` on the reference back end and then on the
/// kernels. If a result differs or a launch fails, logs a warning and sets force_reference on this
/// thread.
///
/// tolerance: the relative error allowed in the L2 norm of each result
void check_kernels(at::Device device, double tolerance,
                   const std::function<NamedTensors()>& compute_results);

}  // namespace osgar::ops
