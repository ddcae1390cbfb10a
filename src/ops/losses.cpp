#include "ops/losses.h"

#include "ops/backends.h"

namespace osgar::ops {

std::vector<Tensor> compute_class_losses(const std::vector<ClassLossTerm>& terms,
                                         const Tensor& labels) {
  const Tensor& first_input = terms.at(0).inputs.at(0);
  for (const ClassLossTerm& term : terms) {
    TORCH_CHECK(!term.inputs.empty(), "compute_class_losses: term ", &term - terms.data(),
                " has no inputs");
    for (const Tensor& input : term.inputs) {
      TORCH_CHECK(input.sizes() == at::IntArrayRef({labels.numel(), first_input.size(-1)}),
                  "compute_class_losses: an input has shape ", input.sizes(), ", expected [",
                  labels.numel(), ", ", first_input.size(-1), "]");
    }
  }
  if (select_backend(first_input) == Backend::kCuda && cuda::supports_class_losses(terms))
    return cuda::compute_class_losses(terms, labels);
  return reference::compute_class_losses(terms, labels);
}

void accumulate_metrics(const Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const Tensor& logits, const Tensor& labels) {
  TORCH_CHECK(sums.numel() == std::ssize(terms) + 2 && logits.dim() == 2 &&
                  logits.size(0) == labels.numel(),
              "accumulate_metrics: sums, logits and labels have shapes ", sums.sizes(), ", ",
              logits.sizes(), " and ", labels.sizes(), ", expected [", terms.size() + 2,
              "], [B, C] and [B]");
  const at::NoGradGuard no_grad;
  if (select_backend(logits) == Backend::kCuda && cuda::supports_metrics(terms, logits)) {
    cuda::accumulate_metrics(sums, terms, logits, labels);
  } else {
    reference::accumulate_metrics(sums, terms, logits, labels);
  }
}

}  // namespace osgar::ops
