#pragma once

#include "osgar/openset/network.h"
#include "torch_utils/cuda_graph.h"

namespace osgar::openset {

/// Runs a network's inference on a GPU, as one CUDA graph for each batch shape that recurs.
class InferenceGraphs {
 public:
  using ComputeOutputs = std::function<NetworkOutputs(const batching::ClipTensors&)>;

  explicit InferenceGraphs(const torch::nn::Module& network)
      : state_tensors_(network.parameters()) {
    std::ranges::copy(network.buffers(), std::back_inserter(state_tensors_));
  }

  /// Returns compute_outputs(batch) on the CPU. `batch` has no images, and may be on any device.
  NetworkOutputs run_batch(const batching::ClipTensors& batch,
                           const ComputeOutputs& compute_outputs);

 private:
  struct InferenceGraph {
    InferenceGraph(const batching::ClipTensors& batch, at::Device device);

    batching::ClipTensors inputs;
    NetworkOutputs outputs;
    at::Tensor output_bytes;  // all of `outputs`, so that one transfer copies them
    torch_utils::CudaGraphRunner runner;
  };

  /// Drops the graphs if a tensor was reallocated, since they hold its previous address.
  void drop_stale_graphs();

  std::vector<at::Tensor> state_tensors_;  // the network's parameters and buffers
  std::vector<const void*> addresses_;
  std::map<std::vector<int64_t>, InferenceGraph> graphs_;  // by batch shape and dispatch options
};

}  // namespace osgar::openset
