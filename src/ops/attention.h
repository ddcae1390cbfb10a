#pragma once

#include "osgar/ops/packed_layout.h"

namespace osgar::ops {

/// Computes scaled dot-product attention among the present members of each set. Dimensions between
/// the first and the last are independent: with [P, T, 3 D], people attend within each frame.
///
/// qkv:     [P, ..., 3 D]: queries, keys and values, each `head_count` concatenated heads
/// dropout: the rate on the attention weights
/// returns: [P, ..., D]
at::Tensor self_attention(const at::Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                          double dropout);

/// Computes scaled dot-product attention from each set of `query_packing` to the present members of
/// the same set of `key_packing`. As in self_attention, the middle dimensions are independent.
///
/// queries:      [Q, ..., D], the rows of `query_packing`
/// keys, values: [P, ..., D], the rows of `key_packing`
/// returns:      [Q, ..., D]
at::Tensor cross_attention(const at::Tensor& queries, const PackedLayout& query_packing,
                           const at::Tensor& keys, const at::Tensor& values,
                           const PackedLayout& key_packing, int64_t head_count, double dropout);

}  // namespace osgar::ops
