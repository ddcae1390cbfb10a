#include "ops/adam.h"

#include "ops/add_norm.h"
#include "ops/dispatch.h"
#include "ops/dropout.h"
#include "osgar/ops/linear.h"
#include "support/tensors.h"
#include "torch_utils/concurrency.h"
#include "torch_utils/precision.h"

namespace osgar::testing {
namespace {

ops::StepScalars make_scalars(at::Device device, float learning_rate, int64_t seed = 0) {
  return {at::full({}, learning_rate, device),
          at::full({}, seed, at::device(device).dtype(at::kLong))};
}

TEST(Adam, ClipsGlobalNormDecouplesDecayAndSkipsUnusedParameters) {
  for_each_backend([](at::Device device) {
    const auto make_parameter = [&] { return at::ones({1}, device).requires_grad_(); };
    const std::vector parameters = {make_parameter(), make_parameter(), make_parameter()};
    const auto adam = ops::Adam::create(parameters, {.decay_mode = ops::WeightDecay::kDecoupled,
                                                     .weight_decay = 0.5,
                                                     .epsilon = 1,
                                                     .clip_norm = 1});
    adam->minimize(
        [&]() -> std::vector<ops::WeightedLoss> {
          return {{parameters[0].sum(), 3}, {parameters[1].sum(), 0}, {parameters[2].sum(), 4}};
        },
        make_scalars(device, 0.1));
    // The first step is learning_rate * g / (|g| + epsilon), with g = (0.6, 0.8).
    EXPECT_TRUE(is_close(at::cat(parameters),
                         at::tensor({0.95 - 0.1 * 0.6 / 1.6, 1.0, 0.95 - 0.1 * 0.8 / 1.8})));
  });
}

TEST(Adam, AccumulatesGradientsOfSharedParameters) {
  // The sizes select the small GEMM with one slice, with several, and cuBLAS.
  for (const auto& [row_count, width] : {std::pair(5, 16), {1100, 8}, {3, 1032}}) {
    const std::vector initial_values = {at::randn({8, width}) / width, at::randn({8}),
                                        at::randn({8})};
    const Tensor cpu_input = at::randn({row_count, width});
    const auto train_parameters = [&](at::Device device, bool use_bfloat16) {
      std::vector<Tensor> parameters;
      for (const Tensor& value : initial_values)
        parameters.push_back(value.to(device).clone().requires_grad_());
      const auto &weight = parameters[0], &bias = parameters[1], &norm_weight = parameters[2];
      const auto adam = ops::Adam::create(parameters, {.epsilon = 1}, use_bfloat16);
      const Tensor input = cpu_input.to(device, use_bfloat16 ? at::kBFloat16 : at::kFloat);
      const auto apply_layer = [&](const Tensor& input_rows) {
        return std::vector{
            ops::add_norm(ops::linear(input_rows, weight, bias), {}, norm_weight, bias, 0)
                .to(at::kFloat)};
      };
      const auto compute_losses = [&]() -> std::vector<ops::WeightedLoss> {
        const torch_utils::AutocastGuard autocast_guard(use_bfloat16);
        const auto outputs = torch_utils::run_concurrently(
            input,
            {[&] { return apply_layer(input); }, [&] { return apply_layer(input.flip(1)); }});
        const Tensor view_output =
            ops::linear(input, weight.slice(0, 2, 5), bias.slice(0, 1, 4)).to(at::kFloat);
        return {{outputs[0].sin().mean()},
                {outputs[1].cos().mean(), 2},
                {view_output.square().mean(), 0.1},
                {weight.square().sum(), 0.01}};
      };
      for (int step = 0; step < 3; ++step)
        adam->minimize(compute_losses, make_scalars(device, 0.01));
      EXPECT_EQ(adam->step_count.item<float>(), 3);
      for (size_t i = 0; i < initial_values.size(); ++i)
        parameters[i] = (parameters[i].cpu() - initial_values[i]).flatten();
      return at::cat(parameters);
    };
    const Tensor expected = [&] {
      const ops::ReferenceBackendGuard reference_guard;
      return train_parameters(at::kCPU, false);
    }();
    for_each_backend([&](at::Device device) {
      EXPECT_TRUE(is_close(train_parameters(device, false), expected, 1e-3)) << width;
    });
    for_each_cuda_backend([&](at::Device device) {
      if (ops::supports_bfloat16(device)) {
        EXPECT_TRUE(is_close(train_parameters(device, true), expected, 3e-2)) << width;
      }
    });
  }
}

TEST(Adam, DropoutMasksDependOnSeedAndCallIndex) {
  for_each_cuda_backend([](at::Device device) {
    const Tensor parameter = at::ones({4096}, device).requires_grad_();
    const auto adam = ops::Adam::create({parameter}, {});
    std::vector<Tensor> masks;
    for (const int64_t seed : {1, 2, 1}) {
      adam->minimize(
          [&]() -> std::vector<ops::WeightedLoss> {
            for (int call_index = 0; call_index < 2; ++call_index)
              masks.push_back(ops::dropout(parameter, 0.5).detach());
            return {{parameter.sum()}};
          },
          make_scalars(device, 0, seed));
    }
    EXPECT_TRUE(masks[0].equal(masks[4]) && masks[1].equal(masks[5]));
    for (const int index : {1, 2, 3})
      EXPECT_NEAR((masks[0] * masks[index]).mean().item<double>(), 1, 0.1);
  });
}

}  // namespace
}  // namespace osgar::testing
