#include "torch_utils/allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <malloc.h>

namespace osgar::torch_utils {
namespace {

/// Aligns within a malloc block. glibc's aligned allocation overallocates and frees the excess,
/// so the chunk of a freed tensor is too small for the next tensor of the same size.
struct TensorAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t byte_count) override {
    size_t capacity = byte_count + c10::gAlignment;
    void* block = std::malloc(sizeof block + capacity);
    if (block == nullptr) throw std::bad_alloc();
    void* data = static_cast<char*>(block) + sizeof block;
    get_block_pointer(std::align(c10::gAlignment, byte_count, data, capacity)) = block;
    return {data, data, free_block, at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return free_block; }
  void copy_data(void* destination, const void* source, size_t byte_count) const override {
    default_copy_data(destination, source, byte_count);
  }

 private:
  // oneDNN frees by the address of `data` alone, so the block pointer is stored just before it.
  static void*& get_block_pointer(void* data) { return static_cast<void**>(data)[-1]; }
  static void free_block(void* data) {
    if (data != nullptr) std::free(get_block_pointer(data));
  }
};

}  // namespace

void install_cpu_allocator() {
  // Each step reallocates the same large tensors, which glibc would unmap and page-fault in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  static TensorAllocator allocator;
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

}  // namespace osgar::torch_utils
