#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace osgar::ops {

enum class ClassLoss : uint8_t {
  kCrossEntropy,  // of logits
  kEvidential     // eq. 15, of evidence e >= 0: log sum(e + 1) - log(e_y + 1)
};

struct ClassLossTerm {
  ClassLoss kind;
  std::vector<at::Tensor> inputs;  // each [B, C]
};

/// Returns a scalar for each term: the sum over its inputs of the batch mean of its loss.
///
/// labels: [B] int64 in 0..C-1
std::vector<at::Tensor> compute_class_losses(const std::vector<ClassLossTerm>& terms,
                                             const at::Tensor& labels);

/// One term of a training loss. A term of weight 0 contributes no gradient, not even zeros.
struct WeightedLoss {
  at::Tensor value;  // a scalar
  double weight = 1;
};

/// Adds B times the value of each term, their weighted sum and the accuracy to `sums`.
///
/// sums:   [terms.size() + 2] float64
/// logits: [B, C]
/// labels: [B] int64
void accumulate_metrics(const at::Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const at::Tensor& logits, const at::Tensor& labels);

}  // namespace osgar::ops
