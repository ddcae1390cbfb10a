#include "run/backend_check.h"

#include <ATen/DeviceAccelerator.h>

#include "batching/batch_loader.h"
#include "ops/dropout.h"
#include "ops/kernel_check.h"
#include "torch_utils/random.h"

namespace osgar::run {
namespace {

using at::Tensor;
using train::Precision;

/// Returns results of the ops that a step without randomness or updates does not exercise.
ops::NamedTensors run_remaining_ops(const batching::ClipTensors& clips,
                                    const train::TrainingSet& training_set) {
  const at::Device device = clips.keypoints.device();
  torch_utils::seed_generators(0, device);
  const ops::AugmentOptions options{
      .flip = 0.5, .shift = 0.1, .scale = 0.1, .stretch = 0.1, .trim = 0.1, .drop_person = 0.2};
  const Tensor random_draws = at::rand(
      {ops::AugmentOffsets(options, clips.size(), clips.keypoints.size(1)).draw_count}, device);
  const ops::AugmentBatch batch = ops::augment(
      {clips.keypoints, clips.frame_size, clips.labels, clips.actions},
      at::arange(clips.size(), clips.labels.options()), options,
      {at::tensor(training_set.layout.get_mirror_indices()).to(device),
       at::arange(std::ssize(training_set.class_names), clips.labels.options()).flip(0)},
      random_draws);

  // Each output of this dropout equals its own gradient, and their mean square is 1 / (1 - rate).
  const Tensor parameter = at::ones({1 << 16}, device).requires_grad_();
  const auto optimizer = ops::Adam::create({parameter}, {.weight_decay = 0});
  Tensor dropout_output;
  optimizer->minimize(
      [&] {
        dropout_output = ops::dropout(parameter, 0.5);
        return std::vector<ops::WeightedLoss>{{dropout_output.sum()}};
      },
      {at::ones({}, device), at::ones({}, clips.labels.options())});
  const at::NoGradGuard no_grad;
  const Tensor positions = (batch.keypoints / batch.frame_size.view({-1, 1, 1, 1, 2})).nan_to_num();
  // Each result has a norm near 1, since the absolute tolerance scales with the largest norm.
  return {{"the augmented keypoints", positions / std::sqrt(positions.numel())},
          {"the augmented labels", batch.labels.to(at::kFloat).mean()},
          {"the dropout rate", dropout_output.square().mean()},
          {"Adam's update", (dropout_output * (1 - parameter)).mean()}};
}

}  // namespace

Config remove_dropout(const Config& config) {
  ConfigNode settings = config.resolved_settings;
  for (const auto& [key, value] : config.resolved_settings.flatten()) {
    if (key.ends_with("dropout")) settings.set(key, ConfigNode::make_scalar("0"));
  }
  return read_config(settings);
}

void check_cuda_backend(const Config& config, const models::InputShape& shape,
                        const openset::Network& network, const train::TrainingSet& training_set) {
  const at::Device device = network->get_device();
  if (!ops::uses_untested_kernels(device)) return;
  constexpr int64_t kMaxClipCount = 128;
  const openset::NetworkSpec network_spec = remove_dropout(config).model.network_spec;
  const batching::ClipTensors clips =
      training_set.clips.has_videos()
          ? batching::load_images(training_set.clips.slice(0, 2)).to(device)
          : training_set.clips.slice(0, std::min(config.train.batch_size, kMaxClipCount));
  // At a learning rate of 0, Adam's first moments are proportional to the gradients.
  const auto run_steps = [&](Precision precision) {
    openset::Network network_copy(network_spec, shape);
    network_copy->to(device);
    torch_utils::copy_tensors(network->get_state_dict(), network_copy->get_state_dict(), "network");
    const batching::Augmenter augmenter({}, training_set.layout, training_set.class_names, device);
    train::TrainingStep step(network_copy, clips, augmenter, {.weight_decay = 0}, precision);
    // The first step runs eagerly, and the second as a CUDA graph.
    for (const uint64_t i : {0, 1}) step.train_on_indices(at::arange(clips.size()), {.seed = i});
    ops::NamedTensors gradients;
    const auto moments = torch_utils::extract_by_prefix(step.get_state_dict(), "adam.mean.");
    torch_utils::insert_with_prefix(gradients, "the gradient of ", moments);
    return gradients;
  };
  ops::check_kernels(device, 0.03, [&] { return run_remaining_ops(clips, training_set); });
  // Rounding can move a person to another subgroup, so even float32 has a wide tolerance.
  std::optional<ops::NamedTensors> expected_gradients;
  const auto check_gradients = [&](Precision precision, double tolerance) {
    ops::check_kernels(device, tolerance, [&] {
      if (!ops::get_dispatch_options().force_reference) return run_steps(precision);
      if (!expected_gradients) expected_gradients = run_steps(Precision::kFloat32);
      return *expected_gradients;
    });
  };
  check_gradients(Precision::kFloat32, 0.05);
  if (config.train.precision != Precision::kFloat32) check_gradients(config.train.precision, 0.4);
  if (device.is_cuda()) at::accelerator::emptyCache();
}

}  // namespace osgar::run
