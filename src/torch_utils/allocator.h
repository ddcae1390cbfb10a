#pragma once

namespace osgar::torch_utils {

/// Tunes malloc and replaces LibTorch's CPU allocator so that freed tensor memory is reused.
/// The change is process-wide and permanent, so only an executable may call this.
void install_cpu_allocator();

}  // namespace osgar::torch_utils
