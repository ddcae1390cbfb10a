#include "ops/cuda/autograd.h"
#include "ops/cuda/launch.h"
#include "ops/cuda/ops.h"

namespace osgar::ops::cuda {
namespace {

struct LossInputRole {
  size_t term_index;
  bool is_evidence;
};

/// Returns the arguments for the `values` whose term has a defined entry in `losses`.
kernels::ClassLosses make_class_losses(const Tensors& values,
                                       const std::vector<LossInputRole>& roles,
                                       const Tensor& labels, const Tensors& losses,
                                       const Tensors& grads) {
  kernels::ClassLosses args{.labels = DataPointer{labels},
                            .clip_count = to_int(values[0].size(0)),
                            .class_count = to_int(values[0].size(1))};
  for (size_t i = 0; i < roles.size(); ++i) {
    const Tensor& loss = losses[roles[i].term_index];
    if (loss.defined())
      args.inputs[args.input_count++] =
          make_arguments<kernels::ClassLossInput>(values[i], roles[i].is_evidence, loss, grads[i]);
  }
  return args;
}

bool supports_class_matrix(const Tensor& x) {
  return x.scalar_type() == at::kFloat && is_indexable(x.numel()) &&
         x.size(1) <= kernels::kMaxLossClassCount;
}

}  // namespace

bool supports_class_losses(const std::vector<ClassLossTerm>& terms) {
  size_t input_count = 0;
  for (const ClassLossTerm& term : terms) {
    if (!std::ranges::all_of(term.inputs, supports_class_matrix)) return false;
    input_count += term.inputs.size();
  }
  return input_count <= kernels::kMaxLossInputCount;
}

Tensors compute_class_losses(const std::vector<ClassLossTerm>& terms, const Tensor& labels) {
  Tensors values;
  std::vector<LossInputRole> roles;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (const Tensor& input : terms[i].inputs) {
      values.push_back(input.contiguous());
      roles.push_back({i, terms[i].kind == ClassLoss::kEvidential});
    }
  }
  const Tensor contiguous_labels = labels.contiguous();
  const auto backward = [=](const BackwardInputs& inputs) {
    Tensors grads(roles.size());
    for (size_t i = 0; i < roles.size(); ++i) {
      if (inputs.grads[roles[i].term_index].defined()) grads[i] = at::empty_like(inputs.saved[i]);
    }
    launch<kernels::ClassLossesBackward>(
        contiguous_labels,
        make_class_losses(inputs.saved, roles, contiguous_labels, inputs.grads, grads));
    return grads;
  };
  return apply_differentiable(values, [&]() -> ForwardResult {
    Tensors losses(terms.size());
    for (Tensor& loss : losses) loss = values[0].new_empty({});
    launch_call(labels.device(),
                make_class_losses(values, roles, contiguous_labels, losses, Tensors(roles.size())));
    return {losses, values, backward};
  });
}

bool supports_metrics(const std::vector<WeightedLoss>& terms, const Tensor& logits) {
  return supports_class_matrix(logits) && terms.size() <= kernels::kMaxMetricTermCount &&
         std::ranges::all_of(terms, [&](const WeightedLoss& term) {
           return term.value.scalar_type() == at::kFloat && term.value.device() == logits.device();
         });
}

void accumulate_metrics(const Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const Tensor& logits, const Tensor& labels) {
  const Tensor contiguous_logits = logits.contiguous();
  const Tensor contiguous_labels = labels.contiguous();
  auto args =
      make_arguments<kernels::StepMetrics>(contiguous_logits, contiguous_labels, logits.size(0),
                                           logits.size(1), std::ssize(terms), sums);
  for (size_t i = 0; i < terms.size(); ++i) {
    args.terms[i] = DataPointer{terms[i].value};
    args.weights[i] = static_cast<float>(terms[i].weight);
  }
  launch_call(logits.device(), args);
}

}  // namespace osgar::ops::cuda
