#include "osgar/openset/probability.h"

#include <ATen/ATen.h>

#include <cmath>

#include "ops/losses.h"

namespace osgar::openset {

using at::Tensor;

Tensor compute_msp_score(const Tensor& logits) {
  return logits.to(at::kDouble).softmax(1).scatter(1, logits.argmax(1, true), 0).sum(1);
}

Tensor compute_mutual_information(const Tensor& logits) {
  // This is the mean KL(p || q), with q = mean p. Written as the sum of p log(p / q) - p + q, it
  // has no negative term, and the rounding error of the top class is squared.
  const Tensor double_logits = logits.to(at::kDouble);
  const Tensor log_q = compute_log_mean_probability(double_logits);
  const Tensor log_ratio = double_logits.log_softmax(2) - log_q;
  return (log_q.exp() * (log_ratio * log_ratio.exp() - log_ratio.expm1())).sum(2).mean(0);
}

Tensor compute_log_mean_probability(const Tensor& logits) {
  return logits.log_softmax(2).logsumexp(0) - std::log(logits.size(0));
}

Tensor compute_cross_entropy(const Tensor& logits, const Tensor& labels) {
  return ops::compute_class_losses({{ops::ClassLoss::kCrossEntropy, {logits}}}, labels)[0];
}

}  // namespace osgar::openset
