// Times each op and its reference implementation at the shapes of the two recipes' training steps,
// and prints a Markdown table. On a GPU, each measurement replays a CUDA graph of several calls.
//
//   osgar_kernel_benchmark [cpu|cuda] [float32|bfloat16]

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include "ops/adam.h"
#include "ops/add_norm.h"
#include "ops/attention.h"
#include "ops/augment.h"
#include "ops/dispatch.h"
#include "ops/dropout.h"
#include "ops/evidence.h"
#include "ops/keypoint_features.h"
#include "ops/kmeans.h"
#include "ops/set_pooling.h"
#include "ops/slot_mlp.h"
#include "run/runtime.h"
#include "timing.h"
#include "torch_utils/allocator.h"
#include "torch_utils/cuda_graph.h"
#include "torch_utils/precision.h"

namespace osgar {
namespace {

using at::Tensor;
using Tensors = std::vector<Tensor>;

class KernelBenchmark {
 public:
  KernelBenchmark(at::Device device, at::ScalarType dtype) : device_(device), dtype_(dtype) {}

  [[nodiscard]] Tensor make_constant(at::IntArrayRef shape) const {
    return at::rand(shape, device_);
  }
  [[nodiscard]] Tensor make_parameter(at::IntArrayRef shape) const {
    return (0.05 * at::randn(shape, device_)).requires_grad_();
  }
  [[nodiscard]] Tensor make_activation(at::IntArrayRef shape) const {
    return at::randn(shape, at::device(device_).dtype(dtype_)).requires_grad_();
  }
  [[nodiscard]] Tensor make_indices(int64_t end, at::IntArrayRef shape) const {
    return at::randint(end, shape, at::device(device_).dtype(at::kLong));
  }

  /// Prints the row of `op`: its forward pass, and its backward pass if it has one. The bandwidth
  /// counts each input, output and gradient once.
  void time_op(std::string_view name, const Tensors& inputs,
               const std::function<Tensor(const Tensors&)>& op) const {
    Tensors leaf_tensors;
    std::ranges::copy_if(inputs, std::back_inserter(leaf_tensors), &Tensor::requires_grad);
    size_t byte_count = 0;
    const auto create_workload = [&] {
      return [&, grad_output = Tensor()]() mutable {
        const Tensor output = [&] {
          const torch_utils::AutocastGuard autocast_guard(dtype_ == at::kBFloat16);
          return op(inputs);
        }();
        const size_t pass_count = output.requires_grad() ? 2 : 1;
        byte_count = pass_count * output.nbytes();
        for (const Tensor& input : inputs)
          byte_count += (input.requires_grad() ? pass_count : 1) * input.nbytes();
        if (!output.requires_grad()) return;
        if (!grad_output.defined()) grad_output = at::randn_like(output);
        torch::autograd::grad({output}, leaf_tensors, {grad_output});
      };
    };
    print_row(name, create_workload, byte_count);
  }

  void time_adam(int64_t parameter_count) const {
    const ops::StepScalars scalars{at::zeros({}, device_), make_indices(1, {})};
    const auto create_workload = [&] {
      const Tensor parameter = make_parameter({parameter_count});
      const std::shared_ptr adam = ops::Adam::create({parameter}, {}, dtype_ == at::kBFloat16);
      return [=] {
        adam->minimize([&] { return std::vector<ops::WeightedLoss>{{parameter[0]}}; }, scalars);
      };
    };
    print_row("Adam, with a gradient from autograd", create_workload,
              7 * sizeof(float) * parameter_count);
  }

 private:
  using Workload = std::function<void()>;

  [[nodiscard]] double measure_microseconds(const Workload& workload) const {
    const int call_count = device_.is_cuda() ? 10 : 1;
    torch_utils::CudaGraphRunner runner(device_, /*warm_up_count=*/1, /*is_enabled=*/true);
    const Workload run_calls = [&] {
      for (int i = 0; i < call_count; ++i) workload();
    };
    return 1e3 * measure_median_milliseconds([&] { runner.run(run_calls); }, 3, 11, device_) /
           call_count;
  }

  /// Prints one table row. `byte_count` is a reference, since running the workload sets it.
  void print_row(std::string_view name, const std::function<Workload()>& create_workload,
                 const size_t& byte_count) const {
    const double reference_us = [&] {
      const ops::ReferenceBackendGuard reference_guard;
      return measure_microseconds(create_workload());
    }();
    const double kernel_us = measure_microseconds(create_workload());
    fmt::print("| {} | {:.1f} | {:.1f} | {:.1f}x | {:.0f} |\n", name, reference_us, kernel_us,
               reference_us / kernel_us, static_cast<double>(byte_count) / kernel_us / 1e3);
  }

  at::Device device_;
  at::ScalarType dtype_;
};

void time_paper_ops(const KernelBenchmark& benchmark) {
  const ops::PackedLayout people(128, 12);
  const Tensor tokens = benchmark.make_activation({people.get_row_count(), 10, 256});
  const Tensor bias = benchmark.make_parameter({256});
  const Tensor group_indices = benchmark.make_indices(2, {128, 12});
  const Tensor labels = benchmark.make_indices(6, {128});
  benchmark.time_op(
      "compute_joint_features",
      {benchmark.make_constant({128, 12, 10, 17, 2}), benchmark.make_constant({128, 2}),
       benchmark.make_constant({8})},
      [](const Tensors& inputs) {
        return ops::compute_joint_features(inputs[0], inputs[1], inputs[2], inputs[2]).features;
      });
  benchmark.time_op("mlp, joint embedding",
                    {benchmark.make_constant({people.get_row_count(), 10, 17, 8}),
                     benchmark.make_parameter({32, 8}), benchmark.make_parameter({10, 17, 32}),
                     benchmark.make_parameter({256, 544}), bias},
                    [](const Tensors& inputs) {
                      return ops::mlp(inputs[0], {inputs[1], inputs[2]}, {inputs[3], inputs[4]},
                                      {.concatenate = true});
                    });
  benchmark.time_op(
      "self_attention", {benchmark.make_activation({people.get_row_count(), 10, 768})},
      [&](const Tensors& inputs) { return ops::self_attention(inputs[0], people, 2, 0.2); });
  benchmark.time_op(
      "add_norm",
      {tokens, benchmark.make_activation(tokens.sizes()), benchmark.make_parameter({256}), bias},
      [](const Tensors& inputs) {
        return ops::add_norm(inputs[0], inputs[1], inputs[2], inputs[3], 0.2);
      });
  benchmark.time_op("dropout", {tokens},
                    [](const Tensors& inputs) { return ops::dropout(inputs[0], 0.2); });
  benchmark.time_op("mlp, feed-forward",
                    {tokens, benchmark.make_parameter({1024, 256}),
                     benchmark.make_parameter({1024}), benchmark.make_parameter({256, 1024}), bias},
                    [](const Tensors& inputs) {
                      return ops::mlp(inputs[0], {inputs[1], inputs[2]}, {inputs[3], inputs[4]},
                                      {.dropout = 0.2});
                    });
  benchmark.time_op("cluster_by_similarity", {tokens}, [&](const Tensors& inputs) {
    return ops::cluster_by_similarity(inputs[0], people, 2);
  });
  benchmark.time_op(
      "slot_mlp",
      {tokens, benchmark.make_parameter({256, 3072}), benchmark.make_parameter({256, 256}), bias},
      [&](const Tensors& inputs) {
        return ops::slot_mlp({{inputs[0], people, {group_indices, 2}}}, {inputs[1], inputs[3]},
                             {inputs[2], inputs[3]});
      });
  benchmark.time_op("pool_set_mean", {tokens},
                    [&](const Tensors& inputs) { return ops::pool_set_mean(inputs[0], people); });
  benchmark.time_op(
      "fuse_evidence and its loss",
      {benchmark.make_parameter({128, 6}), benchmark.make_parameter({6, 6}),
       benchmark.make_parameter({6}), benchmark.make_parameter({})},
      [&](const Tensors& inputs) {
        const torch_utils::Float32Guard float32_guard;
        const ops::Affine layer{inputs[1], inputs[2]};
        return ops::compute_class_losses(
            {{ops::ClassLoss::kEvidential, ops::fuse_evidence({inputs[0], inputs[0], inputs[0]},
                                                              {layer, layer, layer, inputs[3]})}},
            labels)[0];
      });
  benchmark.time_adam(4'550'000);
}

void time_recommended_ops(const KernelBenchmark& benchmark) {
  const ops::PackedLayout people(32, 12);
  const Tensor keypoints = benchmark.make_constant({32, 12, 10, 17, 2});
  const Tensor frame_size = benchmark.make_constant({32, 2});
  benchmark.time_op("augment",
                    {keypoints, frame_size, benchmark.make_indices(32, {32}),
                     benchmark.make_indices(9, {32, 12}), benchmark.make_indices(17, {17})},
                    [](const Tensors& inputs) {
                      return ops::augment({inputs[0], inputs[1], inputs[2], inputs[3]}, inputs[2],
                                          {.stretch = 0.2, .trim = 0.15}, {inputs[4], inputs[2]})
                          .keypoints;
                    });
  benchmark.time_op(
      "compute_relative_features", {keypoints, frame_size, benchmark.make_constant({12})},
      [](const Tensors& inputs) {
        return ops::compute_relative_features(inputs[0], inputs[1], true, inputs[2], inputs[2])
            .features;
      });
  benchmark.time_op(
      "mlp, small",
      {benchmark.make_parameter({people.get_row_count(), 320}), benchmark.make_parameter({64, 320}),
       benchmark.make_parameter({64, 64}), benchmark.make_parameter({64})},
      [](const Tensors& inputs) {
        return ops::mlp(inputs[0], {inputs[1], inputs[3]}, {inputs[2], inputs[3]});
      });
  benchmark.time_op(
      "pool_set_statistics", {benchmark.make_parameter({people.get_row_count(), 64})},
      [&](const Tensors& inputs) { return ops::pool_set_statistics(inputs[0], people); });
}

}  // namespace
}  // namespace osgar

int main(int argc, char** argv) try {
  using namespace osgar;
  torch_utils::install_cpu_allocator();
  const run::RuntimeGuard runtime_guard({.device_name = argc > 1 ? argv[1] : "auto"});
  const at::Device device = runtime_guard.get_device();
  const bool use_bfloat16 = argc > 2 && std::string_view(argv[2]) == "bfloat16";
  const torch_utils::CudaMathGuard math_guard(device, /*allow_tf32=*/true);
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);  // as in training
  const KernelBenchmark benchmark(device, use_bfloat16 ? at::kBFloat16 : at::kFloat);
  fmt::print("| op | reference, µs | {}, µs | speedup | GB/s |\n|---|--:|--:|--:|--:|\n",
             ops::describe_backend(device));
  time_paper_ops(benchmark);
  time_recommended_ops(benchmark);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
