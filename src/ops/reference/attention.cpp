#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout) {
  const int64_t head_dim = qkv.size(-1) / 3 / head_count;
  const Tensor padded_qkv = sets.is_compact() ? sets.unpack(qkv) : qkv;  // absent rows are masked
  const auto projections =
      padded_qkv.reshape({sets.get_set_count(), sets.get_slot_count(), -1, 3, head_count, head_dim})
          .permute({3, 0, 2, 4, 1, 5})
          .flatten(2, 3)
          .unbind();  // each [B, T heads, N, head_dim]
  std::optional<Tensor> mask;
  if (sets.get_optional_mask().defined())
    mask = sets.get_optional_mask().view({sets.get_set_count(), 1, 1, sets.get_slot_count()});
  const Tensor output = at::scaled_dot_product_attention(projections[0], projections[1],
                                                         projections[2], mask, dropout);
  at::DimVector output_shape(qkv.sizes());
  output_shape.back() /= 3;
  return sets.pack(output.transpose(1, 2)).reshape(output_shape);
}

}  // namespace osgar::ops::reference
