#include "osgar/ops/linear.h"

#include "ops/dispatch.h"
#include "support/tensors.h"
#include "torch_utils/precision.h"

namespace osgar::testing {
namespace {

/// Returns integers and a half-integer bias, so that rounding cannot change the ReLU mask.
std::vector<Tensor> make_linear_inputs(at::IntArrayRef input_shape, int64_t out_dim,
                                       at::IntArrayRef bias_shape) {
  return {at::randint(-3, 4, input_shape, at::kFloat),
          at::randint(-3, 4, {out_dim, input_shape.back()}, at::kFloat),
          at::randint(-3, 4, bias_shape, at::kFloat) + 0.5};
}

void expect_linear_matches_reference(const std::vector<Tensor>& inputs,
                                     ops::Activation activation) {
  expect_matches_reference([&](const auto& x) { return ops::linear(x[0], x[1], x[2], activation); },
                           inputs);
}

TEST(Linear, MatchesReferenceAcrossShapes) {
  for (const int64_t row_count : {1, 7, 128, 129, 1003}) {
    for (const auto& [in_dim, out_dim] :
         {std::pair(1, 1), {3, 5}, {8, 32}, {70, 130}, {600, 64}, {1032, 8}}) {
      SCOPED_TRACE(fmt::format("{} x {} -> {}", row_count, in_dim, out_dim));
      expect_linear_matches_reference(make_linear_inputs({row_count, in_dim}, out_dim, {out_dim}),
                                      {});
      expect_linear_matches_reference(make_linear_inputs({row_count, in_dim}, out_dim, {out_dim}),
                                      {.relu = true});
    }
  }
}

TEST(Linear, MatchesReferenceInBfloat16) {
  for (const int64_t row_count : {3, 1100}) {
    expect_bfloat16_matches_reference(
        [](const auto& x) { return ops::linear(x[0], x[1], x[2], {.relu = true}); },
        make_linear_inputs({row_count, 8}, 24, {24}));
  }
}

TEST(Linear, AcceptsUnalignedAndTransposedOperands) {
  expect_matches_reference(
      [](const auto& x) {
        return ops::linear(x[0].slice(0, 1).view({-1, 8}), x[1].t(), x[2].slice(0, 1));
      },
      {at::randn({161}), at::randn({8, 16}), at::randn({17})});
}

TEST(Linear, ReportsMismatchedWeightShape) {
  EXPECT_THAT([] { ops::linear(at::ones({2, 8}), at::ones({3, 7}), {}); },
              ::testing::ThrowsMessage<c10::Error>(
                  HasSubstr("weight has shape [3, 7], expected [out, 8]")));
}

TEST(Linear, AcceptsMultidimensionalBias) {
  expect_linear_matches_reference(make_linear_inputs({37, 5, 3, 8}, 16, {5, 3, 16}),
                                  {.relu = true});
}

TEST(Linear, AcceptsWeightSubmatrix) {
  expect_matches_reference(
      [](const auto& x) { return ops::linear(x[0], x[1].narrow(1, 4, 8), {}); },
      {at::randn({300, 8}), at::randn({20, 24})});
}

TEST(Linear, InvalidatesWeightCacheAfterInPlaceUpdate) {
  const Tensor input = at::randn({5, 8});
  const Tensor weight = at::randn({20, 8});
  const Tensor original_output = ops::linear(input, weight, {});
  weight[3].zero_();
  EXPECT_TRUE(is_close(ops::linear(input, weight, {}), original_output * (at::arange(20) != 3)));
}

TEST(Linear, DropoutIsIndependentAndUnbiased) {
  for_each_backend([](at::Device device) {
    // The CPU mask is tested with an odd width; the CUDA mask needs a multiple of the vector size.
    const int64_t width =
        ops::select_backend(at::ones({1}, device)) == ops::Backend::kCpu ? 255 : 256;
    const auto sample_output = [&] {
      return ops::linear(at::ones({2000, 1}, device), at::ones({width, 1}, device), {},
                         {.relu = true, .dropout = 0.2});
    };
    const Tensor output = sample_output();
    const Tensor is_dropped = (output == 0).to(at::kDouble);
    const auto compute_joint_rate = [](const Tensor& first_mask, const Tensor& second_mask) {
      return (first_mask * second_mask).mean().item<double>();
    };
    EXPECT_NEAR(output.mean().item<double>(), 1, 0.003);
    EXPECT_NEAR(is_dropped.mean().item<double>(), 0.2, 0.003);
    EXPECT_LT((is_dropped.mean(0) - 0.2).abs().max().item<double>(), 0.045);
    EXPECT_NEAR(compute_joint_rate(is_dropped, is_dropped.roll(1, 0)), 0.04, 0.002);
    for (int64_t shift = 1; shift < 128; ++shift) {
      EXPECT_NEAR(compute_joint_rate(is_dropped, is_dropped.roll(shift, 1)), 0.04, 0.002) << shift;
    }
    EXPECT_NEAR(compute_joint_rate(is_dropped, sample_output() == 0), 0.04, 0.002);
  });
}

TEST(Linear, BackwardReusesForwardDropoutMask) {
  expect_backward_reuses_dropout_mask(
      [](const auto& x) { return ops::linear(x[0], x[1], x[2], {.relu = true, .dropout = 0.3}); },
      make_linear_inputs({200, 16}, 24, {24}));
}

TEST(Linear, CpuAutocastRoundsTheOperands) {
  if (!ops::supports_bfloat16(at::kCPU)) GTEST_SKIP() << "the CPU has no bfloat16 instructions";
  const auto op = [](const auto& x) {
    const torch_utils::AutocastGuard autocast_guard(true);
    return ops::linear(x[0], x[1], {});
  };
  const std::vector<Tensor> inputs = {at::randn({301, 70}).requires_grad_(),
                                      at::randn({90, 70}).requires_grad_()};
  const auto round_to_bfloat16 = [](const Tensor& value) {
    return value.to(at::kBFloat16).to(at::kDouble);
  };
  const Tensor grad_output = at::randn({301, 90});
  const Tensor output = op(inputs);
  output.backward(grad_output);
  EXPECT_TRUE(is_close(output, round_to_bfloat16(inputs[0]).mm(round_to_bfloat16(inputs[1]).t())));
  EXPECT_TRUE(
      is_close(inputs[0].grad(), round_to_bfloat16(grad_output).mm(round_to_bfloat16(inputs[1]))));
  EXPECT_TRUE(is_close(inputs[1].grad(),
                       round_to_bfloat16(grad_output).t().mm(round_to_bfloat16(inputs[0]))));
}

}  // namespace
}  // namespace osgar::testing
