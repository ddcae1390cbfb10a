#pragma once

#include "osgar/base/error.h"
#include "osgar/torch_utils/state_dict.h"

namespace osgar::torch_utils {

struct TensorFile {
  StateDict tensors;
  std::map<std::string, std::string> metadata;
};

/// Reports a corrupt file. A caller that knows a better remedy rethrows with get_reason().
class CorruptFileError : public UserError {
 public:
  CorruptFileError(const std::filesystem::path& path, const std::string& reason,
                   std::string_view remedy = "Copy it again.")
      : UserError(fmt::format("{}: corrupt or truncated safetensors file: {}. {}", path.string(),
                              reason, remedy)),
        reason_(reason) {}
  [[nodiscard]] const std::string& get_reason() const { return reason_; }

 private:
  std::string reason_;
};

/// Writes `file` atomically, with a checksum in its metadata. The tensors may be on any device.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);

/// Returns CPU tensors, and the metadata without the checksum. If `metadata_only`, it reads no
/// tensor and cannot verify the checksum. Throws CorruptFileError, or UserError if unreadable.
TensorFile read_safetensors(const std::filesystem::path& path, bool metadata_only = false);

}  // namespace osgar::torch_utils
