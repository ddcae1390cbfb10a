#include "torch_utils/device.h"

#include <ATen/Context.h>

#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar::torch_utils {

int get_cuda_device_count() { return static_cast<int>(at::getNumGPUs()); }

std::optional<uint8_t> parse_cuda_index(std::string_view name) {
  if (name == "cuda") return 0;
  return name.starts_with("cuda:") ? parse_number<uint8_t>(name.substr(5)) : std::nullopt;
}

c10::Device resolve_device(const std::string& name) {
  if (name == "cpu" || (name == "auto" && get_cuda_device_count() == 0)) return at::kCPU;
  const int index = parse_cuda_index(name).value_or(0);
  if (index < get_cuda_device_count()) return {at::kCUDA, static_cast<c10::DeviceIndex>(index)};
  throw_user_error("device is {}, but there are {} CUDA devices. Set device=cpu{}.", name,
                   get_cuda_device_count(),
                   at::Context::hasCUDA() ? " or device=cuda"
                                          : ", or build on a GPU machine or with OSGAR_ENV=cuda");
}

}  // namespace osgar::torch_utils
