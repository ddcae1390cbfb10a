#include "train/training_step.h"

#include <c10/core/DeviceGuard.h>

#include <cstring>

#include "osgar/base/error.h"
#include "torch_utils/precision.h"
#include "torch_utils/random.h"

namespace osgar::train {
namespace {

using at::Tensor;

/// The first bytes of DeviceInputs::buffer, which the clip indices follow.
struct InputHeader {
  uint64_t seed;
  float learning_rate;
  float progress;
};
constexpr int64_t kHeaderWordCount = sizeof(InputHeader) / sizeof(int64_t);

Precision resolve_precision(Precision precision, at::Device device) {
  if (precision != Precision::kAuto) return precision;
  if (device.is_cpu()) return Precision::kFloat32;
  return ops::supports_bfloat16(device) ? Precision::kBfloat16 : Precision::kTf32;
}

}  // namespace

TrainingStep::DeviceInputs::DeviceInputs(int64_t index_count, at::Device device)
    : buffer(at::empty({kHeaderWordCount + index_count}, at::device(device).dtype(at::kLong))),
      scalars{.learning_rate =
                  buffer.view(at::kFloat)[offsetof(InputHeader, learning_rate) / sizeof(float)],
              .seed = buffer[0]},
      progress(buffer.view(at::kFloat)[offsetof(InputHeader, progress) / sizeof(float)]),
      indices(buffer.slice(0, kHeaderWordCount)) {}

void TrainingStep::DeviceInputs::copy_from_host(const Tensor& host_indices,
                                                const StepInputs& inputs) const {
  const Tensor host_buffer = at::empty(buffer.sizes(), at::kLong);
  const InputHeader header{inputs.seed, static_cast<float>(inputs.learning_rate),
                           static_cast<float>(inputs.progress)};
  std::memcpy(host_buffer.data_ptr(), &header, sizeof header);
  if (host_indices.defined()) host_buffer.slice(0, kHeaderWordCount).copy_(host_indices);
  buffer.copy_(host_buffer, /*non_blocking=*/true);  // CUDA stages pageable memory synchronously
}

TrainingStep::TrainingStep(openset::Network network, batching::ClipTensors clips,
                           batching::Augmenter augmenter, const ops::AdamOptions& adam_options,
                           Precision precision)
    : network_(std::move(network)),
      device_(network_->get_device()),
      clips_(std::move(clips)),
      augmenter_(std::move(augmenter)),
      precision_(resolve_precision(precision, device_)),
      gpu_generator_(device_.is_cuda() ? torch_utils::get_generator(device_).clone()
                                       : at::Generator()) {
  std::vector<Tensor> parameters;
  for (const auto& [name, tensor] : network_->get_state_dict()) {
    if (!tensor.requires_grad()) continue;
    parameter_names_.push_back(name);
    parameters.push_back(tensor);
  }
  adam_ =
      ops::Adam::create(std::move(parameters), adam_options, precision_ == Precision::kBfloat16);
}

void TrainingStep::train_on_indices(const Tensor& indices, const StepInputs& inputs) {
  StepGraph& graph = graphs_.try_emplace(indices.numel(), indices.numel(), device_).first->second;
  graph.inputs.copy_from_host(indices, inputs);
  run_with_seed(inputs.seed, [&] {
    graph.runner.run([&] { minimize_loss(clips_, graph.inputs.indices, graph.inputs); });
  });
}

void TrainingStep::train_batch(const batching::ClipTensors& batch, const StepInputs& inputs) {
  const DeviceInputs device_inputs(0, device_);
  device_inputs.copy_from_host({}, inputs);
  run_with_seed(inputs.seed, [&] { minimize_loss(batch, {}, device_inputs); });
}

void TrainingStep::run_with_seed(uint64_t seed, const std::function<void()>& run_step) {
  const c10::DeviceGuard device_guard(device_);
  std::optional<torch_utils::GeneratorGuard> generator_guard;
  if (gpu_generator_.defined()) generator_guard.emplace(gpu_generator_);
  torch_utils::seed_generators(seed, device_);
  run_step();
}

void TrainingStep::minimize_loss(const batching::ClipTensors& clips, const Tensor& indices,
                                 const DeviceInputs& inputs) {
  if (!network_->is_training()) network_->train();
  const torch_utils::CudaMathGuard guard(device_, /*allow_tf32=*/precision_ != Precision::kFloat32);
  const auto compute_losses = [&] {
    const batching::ClipTensors batch = augmenter_(clips, indices);
    const torch_utils::AutocastGuard autocast_guard(precision_ == Precision::kBfloat16);
    const auto forward_result = network_(batch);
    const auto terms = network_->compute_losses(forward_result, {batch.labels, inputs.progress});
    std::vector<ops::WeightedLoss> losses;
    for (const openset::Loss& term : terms) losses.push_back({term.value, term.weight});
    const auto has_gradient = [](auto& loss) {
      return loss.weight != 0 && loss.value.requires_grad();
    };
    if (std::ranges::none_of(losses, has_gradient))
      throw_user_error("every loss term has weight 0. Set a method.*_loss_weight above 0.");
    if (!metric_sums_.defined()) {
      for (const openset::Loss& term : terms) metric_names_.push_back(term.name);
      metric_names_.insert(metric_names_.end(), {"loss", "accuracy"});
      metric_sums_ = at::zeros({std::ssize(metric_names_)}, at::device(device_).dtype(at::kDouble));
    }
    ops::accumulate_metrics(metric_sums_, losses, forward_result.head_output.logits, batch.labels);
    return losses;
  };
  adam_->minimize(compute_losses, inputs.scalars);
}

std::map<std::string, double> TrainingStep::take_metric_sums() {
  if (!metric_sums_.defined()) return {};
  std::map<std::string, double> sums_by_name;
  const Tensor sums = metric_sums_.cpu();
  for (size_t i = 0; i < metric_names_.size(); ++i)
    sums_by_name[metric_names_[i]] = sums.const_data_ptr<double>()[i];
  metric_sums_.zero_();
  return sums_by_name;
}

torch_utils::StateDict TrainingStep::get_state_dict() const {
  torch_utils::StateDict state_dict = {{"adam.steps", adam_->step_count}};
  torch_utils::insert_with_prefix(state_dict, "network.", network_->get_state_dict());
  for (size_t i = 0; i < parameter_names_.size(); ++i) {
    state_dict["adam.mean." + parameter_names_[i]] = adam_->exp_avg[i];
    state_dict["adam.square." + parameter_names_[i]] = adam_->exp_avg_sq[i];
  }
  return state_dict;
}

bool TrainingStep::is_captured(int64_t batch_size) const {
  return graphs_.contains(batch_size) && graphs_.at(batch_size).runner.is_captured();
}

}  // namespace osgar::train
