#include "ops/reference/ops.h"

namespace osgar::ops::reference {

std::vector<Tensor> compute_class_losses(const std::vector<ClassLossTerm>& terms,
                                         const Tensor& labels) {
  const auto compute_loss = [&](ClassLoss kind, const Tensor& input) {
    if (kind == ClassLoss::kCrossEntropy) return at::cross_entropy_loss(input, labels);
    const Tensor alpha = input + 1;
    return (alpha.sum(1, true).log() - alpha.gather(1, labels.unsqueeze(1)).log()).mean();
  };
  std::vector<Tensor> losses(terms.size());
  for (size_t i = 0; i < terms.size(); ++i) {
    for (const Tensor& input : terms[i].inputs) {
      const Tensor loss = compute_loss(terms[i].kind, input);
      losses[i] = losses[i].defined() ? losses[i] + loss : loss;
    }
  }
  return losses;
}

void accumulate_metrics(const Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const Tensor& logits, const Tensor& labels) {
  std::vector<Tensor> values;
  const Tensor total_loss = logits.new_zeros({});
  for (const auto& [value, weight] : terms) {
    values.push_back(value);
    if (weight != 0) total_loss.add_(value, weight);
  }
  values.push_back(total_loss);
  values.push_back((logits.argmax(1) == labels).to(total_loss.dtype()).mean());
  sums.add_(at::stack(values), labels.numel());
}

}  // namespace osgar::ops::reference
