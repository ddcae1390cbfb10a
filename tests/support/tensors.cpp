#include "support/tensors.h"

#include <torch/csrc/autograd/autograd.h>

#include "emulator/emulator.h"
#include "ops/dispatch.h"
#include "torch_utils/device.h"
#include "torch_utils/precision.h"

namespace osgar::testing {
namespace {

/// Reseeds the generators before each test, so that results do not depend on the test order.
struct ReseedListener : ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    for (const at::Device device : get_test_devices()) torch_utils::seed_generators(0, device);
  }
};
[[maybe_unused]] const bool is_listener_registered =
    (::testing::UnitTest::GetInstance()->listeners().Append(new ReseedListener), true);

/// Returns the output of `op`, then the gradient of each floating-point input for `grad_output`.
std::vector<Tensor> run_with_gradients(const Op& op, std::vector<Tensor> inputs, at::Device device,
                                       at::ScalarType dtype, Tensor& grad_output) {
  std::vector<Tensor> leaves;
  for (Tensor& input : inputs) {
    input = input.to(device);
    if (input.is_floating_point()) {
      const bool keeps_float32 = dtype == at::kBFloat16 && !leaves.empty();
      input = leaves.emplace_back(
          input.to(keeps_float32 ? at::kFloat : dtype).detach().requires_grad_());
    }
  }
  const torch_utils::CudaMathGuard math_guard(device, /*allow_tf32=*/false);
  const Tensor output = [&] {
    const torch_utils::AutocastGuard autocast_guard(dtype == at::kBFloat16);
    return op(inputs);
  }();
  if (!output.requires_grad()) return {output};
  if (!grad_output.defined()) grad_output = at::randn(output.sizes());
  std::vector<Tensor> results =
      torch::autograd::grad({output}, leaves, {grad_output.to(output.options())});
  results.insert(results.begin(), output);
  return results;
}

void expect_close_results(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                          double tolerance) {
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(is_close(actual[i], expected[i], tolerance, tolerance / 10))
        << (i == 0 ? "the output" : "the gradient of input " + std::to_string(i - 1));
  }
}

}  // namespace

std::vector<at::Device> get_test_devices() {
  if (torch_utils::get_cuda_device_count() == 0) return {at::kCPU};
  return {at::kCPU, at::Device(at::kCUDA, 0)};
}

::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double rtol,
                                    double atol) {
  if (actual.sizes() != expected.sizes()) {
    return ::testing::AssertionFailure()
           << "shape " << actual.sizes() << ", expected " << expected.sizes();
  }
  const Tensor reference = expected.detach().to(at::kCPU, at::kDouble);
  const auto error = (actual.detach().to(at::kCPU, at::kDouble) - reference).norm().item<double>();
  const auto reference_norm = reference.norm().item<double>();
  if (error <= rtol * reference_norm + atol) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "L2 error " << error << ", expected norm " << reference_norm;
}

Tensor to_tensor(const io::PickleValue& array) {
  return at::tensor(array.to_vector<double>()).view(array.get_shape());
}

void for_each_cuda_backend(const std::function<void(at::Device)>& body) {
  // With a GPU, the slower emulator would add no coverage.
  const at::Device device = get_test_devices().back();
  SCOPED_TRACE(device.is_cuda() ? "GPU" : "emulator");
  std::optional<EmulatorGuard> emulator_guard;
  if (device.is_cpu()) emulator_guard.emplace();
  body(device);
}

void for_each_backend(const std::function<void(at::Device)>& body) {
  body(at::kCPU);
  for_each_cuda_backend(body);
}

void expect_matches_reference(const Op& op, const std::vector<Tensor>& inputs, double tolerance) {
  Tensor grad_output;
  const std::vector<Tensor> expected =
      run_with_gradients(op, inputs, at::kCPU, at::kDouble, grad_output);
  for_each_backend([&](at::Device device) {
    expect_close_results(run_with_gradients(op, inputs, device, at::kFloat, grad_output), expected,
                         tolerance);
  });
}

void expect_bfloat16_matches_reference(const Op& op, std::vector<Tensor> inputs) {
  inputs[0] = inputs[0].to(at::kBFloat16);
  Tensor grad_output;
  const std::vector<Tensor> expected =
      run_with_gradients(op, inputs, at::kCPU, at::kDouble, grad_output);
  for_each_cuda_backend([&](at::Device device) {
    if (ops::supports_bfloat16(device))
      expect_close_results(run_with_gradients(op, inputs, device, at::kBFloat16, grad_output),
                           expected, 2e-2);
  });
}

void expect_backward_reuses_dropout_mask(const Op& op, const std::vector<Tensor>& inputs) {
  for_each_backend([&](at::Device device) {
    const Op run_with_seed = [&](const std::vector<Tensor>& x) {
      torch_utils::seed_generators(7, device);
      return op(x);
    };
    Tensor grad_output;
    const std::vector<Tensor> results =
        run_with_gradients(run_with_seed, inputs, device, at::kFloat, grad_output);
    for (size_t i = 0; i < inputs.size(); ++i) {
      // The directional derivative along the normalized gradient equals the gradient's norm.
      const Tensor gradient = results[i + 1].cpu();
      const Tensor perturbation = 1e-2 * gradient / gradient.norm();
      const auto compute_loss = [&](const Tensor& offset) {
        std::vector<Tensor> perturbed_inputs = inputs;
        perturbed_inputs[i] = perturbed_inputs[i] + offset;
        for (Tensor& input : perturbed_inputs) input = input.to(device);
        return (run_with_seed(perturbed_inputs).to(at::kCPU, at::kDouble) * grad_output).sum();
      };
      EXPECT_TRUE(is_close((compute_loss(perturbation) - compute_loss(-perturbation)) / 2e-2,
                           gradient.norm(), 1e-2))
          << "input " << i;
    }
  });
}

Tensor make_ragged_mask(int64_t set_count, int64_t slot_count) {
  const Tensor member_counts = at::randint(1, slot_count + 1, {set_count, 1});
  member_counts[0] = slot_count;
  member_counts[1 % set_count] = 1;
  return at::rand({set_count, slot_count}).argsort() < member_counts;
}

}  // namespace osgar::testing
