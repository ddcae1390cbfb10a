#include "openset/methods/evidence.h"

#include <ATen/ATen.h>

#include "ops/losses.h"

namespace osgar::openset {

at::Tensor compute_exp_evidence(const at::Tensor& logits) { return logits.clamp(-10, 10).exp(); }

at::Tensor compute_uncertainty(const at::Tensor& evidence) {
  return evidence.size(1) / (evidence.to(at::kDouble) + 1).sum(1);
}

at::Tensor compute_edl_loss(const at::Tensor& evidence, const at::Tensor& labels) {
  return ops::compute_class_losses({{ops::ClassLoss::kEvidential, {evidence}}}, labels)[0];
}

}  // namespace osgar::openset
