#include "ops/evidence.h"

#include "ops/backends.h"
#include "ops/validation.h"

namespace osgar::ops {

std::vector<Tensor> fuse_evidence(const std::vector<Tensor>& head_outputs,
                                  const EvidenceFusion& fusion) {
  const at::IntArrayRef shape = head_outputs.at(0).sizes();
  for (const Tensor& output : head_outputs) {
    TORCH_CHECK(output.dim() == 2 && output.sizes() == shape, "fuse_evidence: outputs have shapes ",
                shape, " and ", output.sizes(), ", expected one shape [B, C]");
  }
  for (const Affine& layer : {fusion.f, fusion.g, fusion.h}) {
    TORCH_CHECK(
        shape == at::IntArrayRef(check_affine("fuse_evidence", shape, layer.weight, layer.bias)),
        "fuse_evidence: a weight has shape ", layer.weight.sizes(), ", expected [C, C]");
  }
  if (select_backend(head_outputs[0]) == Backend::kCuda &&
      cuda::supports_fuse_evidence(head_outputs))
    return cuda::fuse_evidence(head_outputs, fusion);
  return reference::fuse_evidence(head_outputs, fusion);
}

}  // namespace osgar::ops
