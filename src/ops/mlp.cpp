#include "ops/mlp.h"

#include "ops/backends.h"
#include "ops/validation.h"

namespace osgar::ops {

Tensor mlp(const Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options) {
  at::DimVector hidden_shape = check_affine("mlp", x.sizes(), fc1.weight, fc1.bias);
  if (options.concatenate) {
    const int64_t hidden_width = hidden_shape.pop_back_val();
    hidden_shape.back() *= hidden_width;
  }
  check_affine("mlp", hidden_shape, fc2.weight, fc2.bias);
  TORCH_CHECK(fc2.bias.defined() && fc2.bias.dim() == 1, "mlp: fc2.bias has shape ",
              fc2.bias.sizes(), ", expected [", fc2.weight.size(0), "]");

  const Backend backend = select_backend(x);
  if (backend == Backend::kCuda && options.concatenate && options.dropout == 0 &&
      cuda::supports_joint_embedding(x, fc1)) {
    return linear(cuda::embed_joints(x, fc1), fc2.weight, fc2.bias);
  }
  if (backend == Backend::kCuda && !options.concatenate) {
    const std::vector<cuda::DenseLayer> layers = {{fc1, {.relu = true, .dropout = options.dropout}},
                                                  {fc2}};
    if (cuda::supports_dense_layers(x, layers)) return cuda::apply_dense_layers(x, layers);
  }
  if (backend == Backend::kCpu && cpu::supports_mlp(x, fc2, options))
    return cpu::mlp(x, fc1, fc2, options);
  return reference::mlp(x, fc1, fc2, options);
}

}  // namespace osgar::ops
