#pragma once

#include "osgar/ops/linear.h"

namespace osgar::ops {

struct MlpOptions {
  double dropout = 0;
  bool concatenate = false;  // x is [..., G, in]; `fc2` takes all G hidden vectors as one
};

/// Returns fc2(dropout(ReLU(fc1(x)))): [..., in] -> [..., out].
///
/// The CPU kernel stores only the nonzero hidden values, and multiplies only those in
/// five of the six GEMMs of a training step.
at::Tensor mlp(const at::Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options = {});

}  // namespace osgar::ops
