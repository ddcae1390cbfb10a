#pragma once

#include <vector>

#include "ops/mlp.h"

namespace osgar::ops {

struct EvidenceFusion {
  Affine f, g, h;    // each [C, C] and [C]
  at::Tensor gamma;  // a scalar
};

/// Eq. 10-12: returns the group's evidence plus the attention-weighted evidence of other scales.
///
/// head_outputs: S tensors [B, C], before softplus; the group's is last
/// returns:      S + 1 tensors [B, C]: the evidence of each scale, then the fused evidence
std::vector<at::Tensor> fuse_evidence(const std::vector<at::Tensor>& head_outputs,
                                      const EvidenceFusion& fusion);

}  // namespace osgar::ops
