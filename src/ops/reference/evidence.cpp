#include "ops/reference/ops.h"

namespace osgar::ops::reference {

std::vector<Tensor> fuse_evidence(const std::vector<Tensor>& head_outputs,
                                  const EvidenceFusion& fusion) {
  std::vector<Tensor> evidence;
  for (const Tensor& output : head_outputs) evidence.push_back(at::softplus(output));
  const Tensor group_evidence = evidence.back();
  Tensor fused_output = group_evidence;
  if (head_outputs.size() > 1) {
    const auto apply_layer = [](const Affine& layer, const Tensor& x) {
      return ops::linear(x, layer.weight, layer.bias);
    };
    const Tensor scale_evidence =
        at::stack(at::TensorList(evidence).slice(0, head_outputs.size() - 1), 1);  // [B, S - 1, C]
    const Tensor attention =
        (apply_layer(fusion.f, scale_evidence) * apply_layer(fusion.g, group_evidence).unsqueeze(1))
            .sum(-1, true)
            .softmax(1);
    fused_output =
        fusion.gamma * (attention * apply_layer(fusion.h, scale_evidence)).sum(1) + group_evidence;
  }
  evidence.push_back(at::softplus(fused_output));
  return evidence;
}

}  // namespace osgar::ops::reference
