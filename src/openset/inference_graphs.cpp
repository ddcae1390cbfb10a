#include "openset/inference_graphs.h"

#include <c10/core/DeviceGuard.h>

#include <cstring>

#include "ops/dispatch.h"
#include "torch_utils/precision.h"

namespace osgar::openset {

using at::Tensor;
using batching::ClipTensors;

constexpr int kWarmUpRunCount = 12;  // untuned; a short evaluation should capture no graph
constexpr size_t kMaxGraphCount = 8;

InferenceGraphs::InferenceGraph::InferenceGraph(const ClipTensors& batch, at::Device device)
    : inputs(batch.select(at::arange(batch.size(), batch.labels.options())).to(device)),
      runner(device, kWarmUpRunCount, ops::get_dispatch_options().use_cuda_graphs) {}

void InferenceGraphs::drop_stale_graphs() {
  std::vector<const void*> addresses(state_tensors_.size());
  std::ranges::transform(state_tensors_, addresses.begin(),
                         [](const Tensor& tensor) { return tensor.const_data_ptr(); });
  if (addresses != std::exchange(addresses_, addresses)) graphs_.clear();
}

NetworkOutputs InferenceGraphs::run_batch(const ClipTensors& batch,
                                          const ComputeOutputs& compute_outputs) {
  const at::Device device = state_tensors_[0].device();
  const c10::DeviceGuard device_guard(device);
  drop_stale_graphs();
  std::vector<int64_t> graph_key = batch.keypoints.sizes().vec();
  graph_key.insert(graph_key.end(), {ops::get_dispatch_options().force_reference,
                                     torch_utils::AutocastGuard::is_enabled()});
  if (graphs_.size() == kMaxGraphCount && !graphs_.contains(graph_key)) graphs_.clear();
  InferenceGraph& graph = graphs_.try_emplace(graph_key, batch, device).first->second;

  for (const auto member : {&ClipTensors::keypoints, &ClipTensors::frame_size, &ClipTensors::labels,
                            &ClipTensors::actions}) {
    (graph.inputs.*member).copy_(batch.*member, /*non_blocking=*/true);
  }
  graph.runner.run([&] {
    std::vector<Tensor> field_bytes;
    const NetworkOutputs outputs = compute_outputs(graph.inputs);
    graph.outputs = combine_outputs({&outputs, 1}, [&](at::TensorList field) {
      field_bytes.push_back(field[0].contiguous().view(-1).view(at::kByte));
      return field[0];
    });
    graph.output_bytes = at::cat(field_bytes);
  });

  const Tensor host_bytes = graph.output_bytes.cpu();
  const auto* source_bytes = host_bytes.const_data_ptr<uint8_t>();
  return combine_outputs({&graph.outputs, 1}, [&](at::TensorList field) {
    Tensor field_tensor = at::empty(field[0].sizes(), field[0].scalar_type());
    std::memcpy(field_tensor.data_ptr(), source_bytes, field_tensor.nbytes());
    source_bytes += field_tensor.nbytes();
    return field_tensor;
  });
}

}  // namespace osgar::openset
