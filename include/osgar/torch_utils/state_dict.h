#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

namespace osgar::torch_utils {

using StateDict = std::map<std::string, at::Tensor>;

void insert_with_prefix(StateDict& target, const std::string& prefix, const StateDict& tensors);
/// Returns the tensors whose names start with `prefix`, with the prefix removed.
StateDict extract_by_prefix(const StateDict& tensors, const std::string& prefix);

/// Copies `values` into `targets` in place. Throws UserError, naming `path`, unless the two have
/// the same names and shapes.
void copy_tensors(const StateDict& values, const StateDict& targets,
                  const std::filesystem::path& path);

}  // namespace osgar::torch_utils
