#include "osgar/torch_utils/state_dict.h"

#include <ATen/core/grad_mode.h>
#include <fmt/ranges.h>

#include "osgar/base/error.h"

namespace osgar::torch_utils {

void insert_with_prefix(StateDict& target, const std::string& prefix, const StateDict& tensors) {
  for (const auto& [name, tensor] : tensors) target[prefix + name] = tensor;
}

StateDict extract_by_prefix(const StateDict& tensors, const std::string& prefix) {
  StateDict matches;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) matches[name.substr(prefix.size())] = tensor;
  }
  return matches;
}

void copy_tensors(const StateDict& values, const StateDict& targets,
                  const std::filesystem::path& path) {
  const auto throw_mismatch = [&](const std::string& name, std::string_view reason) {
    throw_file_error(path, "tensor \"{}\" {}. The file was edited, or belongs to another model.",
                     name, reason);
  };
  for (const auto& [name, value] : values) {
    if (!targets.contains(name)) throw_mismatch(name, "is not part of the model");
  }
  const at::NoGradGuard no_grad;
  for (const auto& [name, target] : targets) {
    if (!values.contains(name)) throw_mismatch(name, "is missing");
    const at::Tensor& value = values.at(name);
    if (value.sizes() != target.sizes()) {
      throw_mismatch(name, fmt::format("has shape {}, but the model expects {}",
                                       value.sizes().vec(), target.sizes().vec()));
    }
    target.copy_(value);
  }
}

}  // namespace osgar::torch_utils
