#pragma once

#include <torch/nn/pimpl.h>

#include "osgar/base/progress.h"
#include "osgar/openset/method.h"
#include "osgar/torch_utils/state_dict.h"

namespace osgar::openset {

using torch_utils::StateDict;

constexpr int64_t kMaxNetworkCount = 32;  // the maximum ensemble size

struct NetworkSpec {
  batching::FeatureConfig feature_config;
  BackboneSpec backbone;
  MethodSpec method;
};

/// Reads the sections `features`, `model` and `method`.
NetworkSpec read_network_spec(ConfigSection& config);

/// The inference outputs of a network for B clips, on the CPU.
struct NetworkOutputs {
  std::vector<at::Tensor> features;            // each [B, D], as BackboneOutput::scales
  at::Tensor logits;                           // [B, C]
  std::map<std::string, at::Tensor> evidence;  // each [B, C], as HeadOutput::evidence
  at::Tensor subgroup_indices;                 // [B, N] int64, or undefined
  at::Tensor score;                            // [B] float64, from Method::compute_score

  /// Returns the rows at `indices`, which are int64.
  [[nodiscard]] NetworkOutputs select(const at::Tensor& indices) const;
};

/// Applies `combine_tensors` to each field of `output_list`. An undefined field remains undefined.
NetworkOutputs combine_outputs(std::span<const NetworkOutputs> output_list,
                               const std::function<at::Tensor(at::TensorList)>& combine_tensors);

class InferenceGraphs;

class NetworkImpl : public torch::nn::Module {
 public:
  NetworkImpl(const NetworkSpec& spec, models::InputShape shape);

  struct ForwardResult {
    BackboneOutput backbone_output;
    HeadOutput head_output;
  };
  ForwardResult forward(const batching::ClipTensors& clips);

  std::vector<Loss> compute_losses(const ForwardResult& forward_result,
                                   const TrainingTarget& target);

  /// Runs in evaluation mode, batch by batch. `clips` may be on any device. On a GPU, a batch size
  /// that recurs is replayed as a CUDA graph.
  NetworkOutputs run_inference(const batching::ClipTensors& clips,
                               const ProgressObserver& on_progress = {});

  /// Returns every parameter and buffer by name, without copying.
  [[nodiscard]] StateDict get_state_dict() const;
  [[nodiscard]] at::Device get_device() const;
  [[nodiscard]] int64_t count_parameters() const;

  batching::Features features;
  std::shared_ptr<models::Backbone> backbone;
  std::shared_ptr<Method> method;

 private:
  std::shared_ptr<InferenceGraphs> inference_graphs_;
};
TORCH_MODULE(Network);

}  // namespace osgar::openset
