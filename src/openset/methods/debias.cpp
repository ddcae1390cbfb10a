#include "openset/methods/debias.h"

#include "openset/methods/evidence.h"
#include "torch_utils/random.h"

namespace osgar::openset {
namespace {

using at::Tensor;

/// Returns exp(-|x_i - x_j|^2 / 2m) with a zero diagonal, [B, B]. x: [B, m]
Tensor compute_gaussian_kernel(const Tensor& x) {
  const Tensor squared_norms = x.square().sum(1);
  const Tensor squared_distances = squared_norms + squared_norms.unsqueeze(1) - 2 * x.mm(x.t());
  return (squared_distances / (-2 * x.size(1))).exp() * (1 - at::eye(x.size(0), x.options()));
}

/// Returns the unbiased Hilbert-Schmidt independence criterion of two [n, n] kernels; 0 if n < 4.
Tensor compute_hsic(const Tensor& first_kernel, const Tensor& second_kernel) {
  const int64_t n = first_kernel.size(0);
  if (n < 4) return at::zeros({}, first_kernel.options());
  return ((first_kernel * second_kernel).sum() +
          first_kernel.sum() * second_kernel.sum() / ((n - 1) * (n - 2)) -
          2 * (first_kernel.sum(0) * second_kernel.sum(0)).sum() / (n - 2)) /
         (n * (n - 3));
}

}  // namespace

DebiasBranchImpl::DebiasBranchImpl(int64_t width, int64_t kernel_size, int64_t class_count,
                                   double dropout)
    : kernel_size_(kernel_size),
      convolution_(register_module("convolution", models::Linear(width * kernel_size, 2 * width))),
      norm_(register_module("norm", models::LayerNorm(2 * width))),
      dropout_(register_module("dropout", models::Dropout(dropout))),
      classifier_(register_module("classifier", models::Linear(2 * width, class_count))) {}

DebiasBranchImpl::Output DebiasBranchImpl::forward(const Tensor& frames) {
  const Tensor padded = at::constant_pad_nd(frames, {0, 0, kernel_size_ / 2, kernel_size_ / 2});
  const Tensor windows = padded.unfold(1, kernel_size_, 1).flatten(2);  // [B, T, D kernel_size]
  const Tensor features = norm_(convolution_(windows)).relu().mean(1);
  return {features, compute_exp_evidence(classifier_(dropout_(features)))};
}

DebiasImpl::DebiasImpl(const DebiasConfig& config, int64_t width, int64_t class_count,
                       double dropout)
    : config_(config),
      ordered_branch_(register_module("ordered", DebiasBranch(width, 3, class_count, dropout))),
      shuffled_branch_(register_module("shuffled", DebiasBranch(width, 3, class_count, dropout))),
      framewise_branch_(register_module("still", DebiasBranch(width, 1, class_count, dropout))) {}

std::vector<Loss> DebiasImpl::forward(const Tensor& frames, const Tensor& labels) {
  const at::Generator generator = torch_utils::get_generator(frames.device());
  const Tensor permutation = at::rand({frames.size(1)}, generator, frames.options()).argsort();
  const auto ordered = ordered_branch_(frames);
  const auto shuffled = shuffled_branch_(frames.take_along_dim(permutation.view({1, -1, 1}), 1));
  const auto framewise = framewise_branch_(frames);
  const Tensor branch_loss = compute_edl_loss(ordered.evidence, labels) +
                             compute_edl_loss(shuffled.evidence, labels) +
                             compute_edl_loss(framewise.evidence, labels);
  // HSIC is linear in each kernel, so the kernels of both biased branches are summed.
  const Tensor unbiased_kernel = compute_gaussian_kernel(ordered.features);
  const Tensor biased_kernel =
      compute_gaussian_kernel(shuffled.features) + compute_gaussian_kernel(framewise.features);
  const double hsic_weight = config_.hsic_loss_weight;
  return {{"branches", branch_loss, config_.branch_loss_weight},
          {"hsic_unbiased", compute_hsic(unbiased_kernel, biased_kernel.detach()), hsic_weight},
          {"hsic_biased", -compute_hsic(unbiased_kernel.detach(), biased_kernel), hsic_weight}};
}

}  // namespace osgar::openset
