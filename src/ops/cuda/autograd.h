#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace osgar::ops::cuda {

using at::Tensor;
using Tensors = std::vector<Tensor>;

/// Disables autograd and autocast, for the body of an op that records its own backward pass.
class ForwardGuard {
  at::NoGradGuard no_grad_;
  c10::impl::ExcludeDispatchKeyGuard no_autocast_{c10::autocast_dispatch_keyset};
};

struct BackwardInputs {
  Tensors grads;  // of the outputs, contiguous and aligned; at least one is defined
  Tensors saved;
  std::vector<bool> needs_grad;  // for each input
};

struct ForwardResult {
  Tensors outputs;
  Tensors saved;
  /// Returns the gradient of each input; undefined where there is none, or it is already stored.
  std::function<Tensors(const BackwardInputs&)> backward;
};

/// Runs `forward` under a ForwardGuard, and records its outputs as a function of `inputs`, some of
/// which may be undefined. Returns the outputs.
Tensors apply_differentiable(const Tensors& inputs, const std::function<ForwardResult()>& forward);

}  // namespace osgar::ops::cuda
