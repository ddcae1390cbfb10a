#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <string>

namespace osgar::torch_utils {

int get_cuda_device_count();

/// Returns N for the `name` "cuda:N", 0 for "cuda", and nullopt for any other.
std::optional<uint8_t> parse_cuda_index(std::string_view name);

/// Returns the device for `name`: auto, cpu, cuda or cuda:N. Throws UserError if it is unavailable.
c10::Device resolve_device(const std::string& name);

}  // namespace osgar::torch_utils
