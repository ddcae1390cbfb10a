#include "ops/add_norm.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

std::vector<Tensor> make_norm_inputs(int64_t row_count, int64_t width) {
  return {at::randn({row_count, 3, width}), at::randn({row_count, 3, width}) + 2,
          at::randn({width}), at::randn({width})};
}

TEST(AddNorm, MatchesReferenceAcrossShapes) {
  const Op op_with_residual = [](const auto& x) {
    return ops::add_norm(x[0], x[1], x[2], x[3], 0);
  };
  const Op op_without_residual = [](const auto& x) {
    return ops::add_norm(x[0], {}, x[1], x[2], 0);
  };
  for (const auto& [row_count, width] :
       {std::pair(1, 5), {50, 33}, {1, 8}, {35, 256}, {5, 264}, {3, 1024}, {2, 1032}}) {
    SCOPED_TRACE(fmt::format("{} x {}", row_count, width));
    const std::vector<Tensor> inputs = make_norm_inputs(row_count, width);
    expect_matches_reference(op_with_residual, inputs);
    expect_matches_reference(op_without_residual, {inputs.begin() + 1, inputs.end()});
  }
  expect_bfloat16_matches_reference(op_with_residual, make_norm_inputs(7, 72));
}

TEST(AddNorm, AppliesDropoutToInputButNotResidual) {
  for_each_backend([](at::Device device) {
    std::vector<Tensor> inputs = make_norm_inputs(200, 64);
    for (Tensor& input : inputs) input = input.to(device).requires_grad_();
    ops::add_norm(inputs[0], inputs[1], inputs[2], inputs[3], 0.25)
        .backward(at::randn_like(inputs[0]));
    const Tensor is_kept = inputs[0].grad() != 0;
    EXPECT_NEAR(is_kept.to(at::kDouble).mean().item<double>(), 0.75, 0.01);
    EXPECT_TRUE(is_close(inputs[0].grad(), inputs[1].grad() * is_kept / 0.75));
  });
}

TEST(AddNorm, BackwardReusesForwardDropoutMask) {
  expect_backward_reuses_dropout_mask(
      [](const auto& x) { return ops::add_norm(x[0], x[1], x[2], x[3], 0.3); },
      make_norm_inputs(40, 24));
}

}  // namespace
}  // namespace osgar::testing
