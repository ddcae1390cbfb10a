#include "ops/cpu/packed_weight_cache.h"

#include <map>
#include <optional>

namespace osgar::ops::cpu {
namespace {

struct CacheEntry {
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // also keeps its address from being reused
  std::optional<int64_t> version = {};
  PackedMatrix panels = {};
};

}  // namespace

const PackedMatrix& get_packed_transpose(const at::Tensor& weight, GemmKernel kernel) {
  using Key =
      std::tuple<const c10::StorageImpl*, const float*, int64_t, int64_t, int64_t, GemmKernel>;
  thread_local std::map<Key, CacheEntry> entries;
  const MatrixView matrix = MatrixView::from_tensor(weight);
  const Key key(weight.storage().unsafeGetStorageImpl(), matrix.data, matrix.row_count,
                matrix.column_count, matrix.stride, kernel);
  auto iterator = entries.find(key);
  if (iterator == entries.end()) {
    std::erase_if(entries, [](const auto& entry) { return entry.second.storage.expired(); });
    iterator = entries.emplace(key, CacheEntry{weight.storage().getWeakStorageImpl()}).first;
  }
  CacheEntry& entry = iterator->second;
  const auto version = weight.is_inference() ? std::nullopt : std::optional(weight._version());
  if (!version || version != entry.version) entry.panels.pack(matrix.t(), kernel);
  entry.version = version;
  return entry.panels;
}

}  // namespace osgar::ops::cpu
