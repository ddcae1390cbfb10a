#include "ops/mlp.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

/// Returns integer inputs and a half-integer bias for fc1, so rounding cannot change a ReLU mask.
std::vector<Tensor> make_mlp_inputs(at::IntArrayRef input_shape, at::IntArrayRef bias_shape,
                                    int64_t hidden_dim, int64_t out_dim, double bias_offset = 0) {
  return {at::randint(-3, 4, input_shape, at::kFloat),
          at::randint(-3, 4, {bias_shape.back(), input_shape.back()}, at::kFloat),
          at::randint(-3, 4, bias_shape, at::kFloat) + 0.5 + bias_offset,
          at::randn({out_dim, hidden_dim}), at::randn({out_dim})};
}

Op make_mlp_op(ops::MlpOptions options) {
  return [=](const std::vector<Tensor>& x) {
    return ops::mlp(x[0], {x[1], x[2]}, {x[3], x[4]}, options);
  };
}

TEST(Mlp, MatchesReferenceAcrossShapes) {
  for (const int64_t row_count : {5, 129, 1001}) {
    for (const auto& [in_dim, hidden_dim, out_dim] :
         {std::tuple(64, 256, 64), {128, 101, 192}, {7, 3, 64}, {64, 50, 10}, {8, 1032, 8}}) {
      SCOPED_TRACE(fmt::format("{} x {} -> {} -> {}", row_count, in_dim, hidden_dim, out_dim));
      expect_matches_reference(
          make_mlp_op({}), make_mlp_inputs({row_count, in_dim}, {hidden_dim}, hidden_dim, out_dim));
    }
  }
}

TEST(Mlp, MatchesReferenceAcrossSparsityLevels) {
  for (const double bias_offset : {-1000, -60, 1000}) {
    expect_matches_reference(make_mlp_op({}),
                             make_mlp_inputs({384, 64}, {192}, 192, 64, bias_offset));
  }
}

TEST(Mlp, ConcatenatesHiddenVectors) {
  expect_matches_reference(make_mlp_op({.concatenate = true}),
                           make_mlp_inputs({61, 5, 7, 8}, {5, 7, 32}, int64_t{7} * 32, 64));
}

TEST(Mlp, EmbedsJointsWithoutInputGradient) {
  const std::vector<Tensor> inputs =
      make_mlp_inputs({70, 3, 5, 8}, {3, 5, 32}, int64_t{5} * 32, 24);
  const Op op = [&](const auto& x) {
    return ops::mlp(inputs[0].to(x[0].options()), {x[0], x[1]}, {x[2], x[3]},
                    {.concatenate = true});
  };
  expect_matches_reference(op, {inputs.begin() + 1, inputs.end()});
}

TEST(Mlp, MatchesReferenceInBfloat16) {
  expect_bfloat16_matches_reference(make_mlp_op({}), make_mlp_inputs({130, 16}, {40}, 40, 24));
}

TEST(Mlp, AppliesDropoutRateAndReusesMaskInBackward) {
  const Tensor output = ops::mlp(at::ones({1000, 64}), {at::eye(64), {}},
                                 {at::eye(64), at::zeros({64})}, {.dropout = 0.2});
  EXPECT_NEAR((output == 0).to(at::kDouble).mean().item<double>(), 0.2, 0.01);
  EXPECT_NEAR(output.mean().item<double>(), 1, 0.01);
  expect_backward_reuses_dropout_mask(make_mlp_op({.dropout = 0.3}),
                                      make_mlp_inputs({200, 64}, {40}, 40, 64));
}

TEST(Mlp, PropagatesNan) {
  for_each_backend([](at::Device device) {
    std::vector<Tensor> inputs = make_mlp_inputs({200, 64}, {40}, 40, 64);
    inputs[0][7][0] = std::nan("");
    for (Tensor& input : inputs) input = input.to(device);
    EXPECT_TRUE(at::equal(make_mlp_op({})(inputs).isnan().any(1).cpu(), at::arange(200) == 7));
  });
}

}  // namespace
}  // namespace osgar::testing
