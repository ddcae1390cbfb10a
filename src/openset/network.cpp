#include "osgar/openset/network.h"

#include "batching/batch_loader.h"
#include "openset/inference_graphs.h"
#include "ops/dispatch.h"
#include "torch_utils/precision.h"

namespace osgar::openset {
namespace {

using at::Tensor;

/// Returns the inference batch size on the CPU, bounded by the memory of attention and of images.
int64_t get_cpu_batch_size(const batching::ClipTensors& clips, int64_t attention_length) {
  constexpr int64_t kMaxClipCount = 32;
  constexpr int64_t kMaxPixelCount = 4 << 20;
  constexpr int64_t kMaxTokenPairCount = 8 << 20;
  const int64_t batch_size =
      std::min(kMaxTokenPairCount / std::max(attention_length * attention_length, 1L),
               kMaxPixelCount / std::max(clips.get_pixels_per_clip(), 1L));
  return std::clamp(batch_size, 1L, kMaxClipCount);
}

}  // namespace

NetworkOutputs combine_outputs(std::span<const NetworkOutputs> output_list,
                               const std::function<Tensor(at::TensorList)>& combine_tensors) {
  const auto combine_field = [&](const auto& get_field) {
    std::vector<Tensor> field_tensors(output_list.size());
    std::ranges::transform(output_list, field_tensors.begin(), get_field);
    return field_tensors[0].defined() ? combine_tensors(field_tensors) : Tensor();
  };
  NetworkOutputs combined{.logits = combine_field(&NetworkOutputs::logits),
                          .subgroup_indices = combine_field(&NetworkOutputs::subgroup_indices),
                          .score = combine_field(&NetworkOutputs::score)};
  for (size_t i = 0; i < output_list[0].features.size(); ++i)
    combined.features.push_back(combine_field([&](auto& outputs) { return outputs.features[i]; }));
  for (const auto& entry : output_list[0].evidence) {
    combined.evidence[entry.first] = combine_field(
        [&](const NetworkOutputs& outputs) { return outputs.evidence.at(entry.first); });
  }
  return combined;
}

NetworkOutputs NetworkOutputs::select(const Tensor& indices) const {
  return combine_outputs(
      {this, 1}, [&](at::TensorList tensors) { return tensors[0].index_select(0, indices); });
}

NetworkSpec read_network_spec(ConfigSection& config) {
  NetworkSpec spec{batching::read_feature_config(config.get_section("features"))};
  ConfigSection model = config.get_section("model");
  spec.backbone = model.read_registry_entry("name", models::get_backbone_types()).configure(model);
  ConfigSection method = config.get_section("method");
  spec.method =
      method.read_registry_entry("name", get_method_types()).configure(method, spec.backbone);
  return spec;
}

NetworkImpl::NetworkImpl(const NetworkSpec& spec, models::InputShape shape)
    : features(register_module("features", batching::Features(spec.feature_config))) {
  shape.channel_count = std::ssize(spec.feature_config.get_channel_indices());
  backbone = register_module("backbone", spec.backbone.build(shape));
  method = register_module("method", spec.method(shape.class_count));
}

NetworkImpl::ForwardResult NetworkImpl::forward(const batching::ClipTensors& clips) {
  BackboneOutput output = backbone->forward(features(clips));
  const torch_utils::Float32Guard float32_guard;
  for (Tensor& scale : output.scales) scale = torch_utils::promote_to_float32(scale);
  if (output.frames.defined()) output.frames = torch_utils::promote_to_float32(output.frames);
  HeadOutput head_output = method->forward(output);
  return {std::move(output), std::move(head_output)};
}

std::vector<Loss> NetworkImpl::compute_losses(const ForwardResult& forward_result,
                                              const TrainingTarget& target) {
  const torch_utils::Float32Guard float32_guard;
  const auto& [backbone_output, head_output] = forward_result;
  std::vector<Loss> loss_terms = method->compute_losses(backbone_output, head_output, target);
  std::ranges::copy(backbone_output.losses, std::back_inserter(loss_terms));
  return loss_terms;
}

NetworkOutputs NetworkImpl::run_inference(const batching::ClipTensors& clips,
                                          const ProgressObserver& on_progress) {
  const at::NoGradGuard no_grad;
  if (is_training()) eval();
  const at::Device device = get_device();
  const int64_t batch_size =
      get_cpu_batch_size(clips, backbone->get_attention_length()) * (device.is_cpu() ? 1 : 8);
  const int64_t batch_count = (clips.size() + batch_size - 1) / batch_size;
  const auto loader =
      batching::make_batch_loader(clips, {.end_batch = batch_count, .batch_size = batch_size});
  const auto compute_outputs = [&](const batching::ClipTensors& batch) -> NetworkOutputs {
    const torch_utils::CudaMathGuard math_guard(device, /*allow_tf32=*/false);
    const auto [backbone_output, head_output] = forward(batch);
    return {backbone_output.scales, head_output.logits, head_output.evidence,
            backbone_output.subgroup_indices, method->compute_score(backbone_output, head_output)};
  };
  std::vector<NetworkOutputs> batch_outputs;
  for (int64_t i = 0; i < batch_count; ++i) {
    if (on_progress) on_progress("evaluating", i, batch_count);
    const batching::ClipTensors batch = loader->load_next_batch().clips;
    // The CUDA emulator also uses InferenceGraphs, without capturing.
    const bool is_gpu_path =
        device.is_cuda() || ops::select_backend(batch.keypoints) == ops::Backend::kCuda;
    if (is_gpu_path && !batch.images.defined()) {
      if (!inference_graphs_) inference_graphs_ = std::make_shared<InferenceGraphs>(*this);
      batch_outputs.push_back(inference_graphs_->run_batch(batch, compute_outputs));
    } else {
      batch_outputs.push_back(compute_outputs(batch.to(device)));
    }
  }
  if (on_progress) on_progress("evaluating", batch_count, batch_count);
  return combine_outputs(batch_outputs, [](at::TensorList tensors) {
    return (tensors.size() == 1 ? tensors[0].contiguous() : at::cat(tensors)).cpu();
  });
}

StateDict NetworkImpl::get_state_dict() const {
  StateDict state_dict;
  for (const auto& item : named_parameters()) state_dict[item.key()] = item.value();
  for (const auto& item : named_buffers()) state_dict[item.key()] = item.value();
  return state_dict;
}

int64_t NetworkImpl::count_parameters() const {
  int64_t parameter_count = 0;
  for (const Tensor& parameter : parameters()) parameter_count += parameter.numel();
  return parameter_count;
}

at::Device NetworkImpl::get_device() const { return features->buffers().front().device(); }

}  // namespace osgar::openset
