#pragma once

#include "batching/augment.h"
#include "ops/adam.h"
#include "ops/dispatch.h"
#include "osgar/openset/network.h"
#include "torch_utils/cuda_graph.h"

namespace osgar::train {

/// The precision of the backbone's GEMMs in training. Everything else uses float32.
enum class Precision : uint8_t {
  kAuto,  // float32 on the CPU; on a GPU, bfloat16 if supported, else TF32
  kFloat32,
  kTf32,  // float32 on the CPU
  kBfloat16
};

struct StepInputs {
  double learning_rate = 0;
  double progress = 0;  // the fraction of the epochs that are completed
  uint64_t seed = 0;    // seeds every random number in the step
};

/// One training step: gather a batch, augment it, forward, backward, Adam.
///
/// It reads nothing back from the device, so it is asynchronous on a GPU. There, the step of each
/// batch size is replayed as a CUDA graph on the current stream.
class TrainingStep {
 public:
  /// `clips` must be on the network's device.
  TrainingStep(openset::Network network, batching::ClipTensors clips, batching::Augmenter augmenter,
               const ops::AdamOptions& adam_options, Precision precision);

  /// Trains on the clips at `indices`: [B] int64, on the CPU.
  void train_on_indices(const at::Tensor& indices, const StepInputs& inputs);
  /// Trains on `batch`, which is on the network's device and may have images. Uses no graph.
  void train_batch(const batching::ClipTensors& batch, const StepInputs& inputs);

  /// Returns and resets the sums over clips of "loss", of each loss term and of "accuracy".
  /// Synchronizes with the current stream.
  std::map<std::string, double> take_metric_sums();

  /// Returns the network's and the optimizer's tensors by name, without copying.
  [[nodiscard]] torch_utils::StateDict get_state_dict() const;

  /// Returns true if train_on_indices() replays a graph for batches of `batch_size`.
  [[nodiscard]] bool is_captured(int64_t batch_size) const;

 private:
  /// The inputs of a step on the device, as views of one buffer that a single copy fills.
  struct DeviceInputs {
    DeviceInputs(int64_t index_count, at::Device device);
    void copy_from_host(const at::Tensor& host_indices, const StepInputs& inputs) const;

    at::Tensor buffer;
    ops::StepScalars scalars;
    at::Tensor progress;
    at::Tensor indices;
  };
  struct StepGraph {
    StepGraph(int64_t batch_size, at::Device device)
        : inputs(batch_size, device),
          runner(device, /*warm_up_count=*/1, ops::get_dispatch_options().use_cuda_graphs) {}

    DeviceInputs inputs;
    torch_utils::CudaGraphRunner runner;
  };

  void run_with_seed(uint64_t seed, const std::function<void()>& run_step);
  void minimize_loss(const batching::ClipTensors& clips, const at::Tensor& indices,
                     const DeviceInputs& inputs);

  openset::Network network_;
  at::Device device_;
  batching::ClipTensors clips_;
  batching::Augmenter augmenter_;
  Precision precision_;  // never kAuto
  std::vector<std::string> parameter_names_;
  std::unique_ptr<ops::Adam> adam_;
  at::Generator gpu_generator_;  // one per network, since several may train on one GPU
  std::vector<std::string> metric_names_;
  at::Tensor metric_sums_;
  std::map<int64_t, StepGraph> graphs_;  // keyed by batch size
};

}  // namespace osgar::train
