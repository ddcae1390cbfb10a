#include "models/layers/auxiliary_losses.h"

#include "torch_utils/precision.h"

namespace osgar::models {
namespace {

using at::Tensor;

/// Maps [V, B, K] cosine similarities to cluster probabilities, balanced across the K clusters.
Tensor compute_sinkhorn_assignment(const Tensor& scores) {
  constexpr double kEpsilon = 0.05;
  constexpr int kIterationCount = 3;
  Tensor assignment = (scores.detach() / kEpsilon).exp();
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    assignment = assignment / assignment.sum(1, true);
    assignment = assignment / assignment.sum(2, true);
  }
  return assignment;
}

}  // namespace

Tensor AuxiliaryClassifierImpl::compute_loss(const Tensor& features, const Tensor& labels) {
  const torch_utils::Float32Guard float32_guard;
  const Tensor logits = forward(torch_utils::promote_to_float32(features));
  const Tensor loss_sum =
      at::cross_entropy_loss(logits, labels, {}, at::Reduction::Sum, /*ignore_index=*/-1);
  return loss_sum / (labels >= 0).sum().clamp_min(1);
}

Tensor compute_swapped_prediction_loss(const Tensor& views, const Tensor& prototypes) {
  constexpr double kTemperature = 0.1;
  const torch_utils::Float32Guard float32_guard;
  const Tensor scores = at::linear(normalize_l2(views), normalize_l2(prototypes));
  const Tensor assignments = compute_sinkhorn_assignment(scores);
  const Tensor targets = (assignments.sum(0) - assignments) / (views.size(0) - 1);
  return -(targets * (scores / kTemperature).log_softmax(-1)).sum(-1).mean();
}

}  // namespace osgar::models
