#include "ops/attention.h"

#include "ops/backends.h"

namespace osgar::ops {

Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout) {
  TORCH_CHECK(qkv.size(0) == sets.get_row_count() && qkv.size(-1) % (3 * head_count) == 0,
              "self_attention: qkv has shape ", qkv.sizes(), ", expected ", sets.get_row_count(),
              " rows and a width that is a multiple of ", 3 * head_count);
  const Backend backend = select_backend(qkv);
  if (backend == Backend::kCuda && cuda::supports_self_attention(qkv, sets, head_count))
    return cuda::self_attention(qkv, sets, head_count, dropout);
  if (backend == Backend::kCpu && sets.is_compact())
    return cpu::self_attention(qkv, sets, head_count, dropout);
  return reference::self_attention(qkv, sets, head_count, dropout);
}

Tensor cross_attention(const Tensor& queries, const PackedLayout& query_packing, const Tensor& keys,
                       const Tensor& values, const PackedLayout& key_packing, int64_t head_count,
                       double dropout) {
  if (&query_packing == &key_packing) {
    return self_attention(at::cat({queries, keys, values}, -1), key_packing, head_count, dropout);
  }
  // [P, ..., D] -> [B, T head_count, N, head_dim]
  const auto split_heads = [&](const Tensor& rows, const PackedLayout& sets) {
    return sets.unpack(rows)
        .reshape({sets.get_set_count(), sets.get_slot_count(), -1, rows.size(-1) / head_count})
        .transpose(1, 2);
  };
  std::optional<Tensor> mask;
  if (key_packing.get_optional_mask().defined())
    mask = key_packing.get_optional_mask().view({key_packing.get_set_count(), 1, 1, -1});
  const Tensor output = at::scaled_dot_product_attention(
      split_heads(queries, query_packing), split_heads(keys, key_packing),
      split_heads(values, key_packing), mask, dropout);
  return query_packing.pack(output.transpose(1, 2)).reshape(queries.sizes());
}

}  // namespace osgar::ops
