#pragma once

#include "ops/cuda/launch.h"
#include "osgar/ops/packed_layout.h"

namespace osgar::ops::cuda {

/// Returns whether `tokens` has vector rows, and a row for every slot of `sets`.
inline bool is_padded(const Tensor& tokens, const PackedLayout& sets) {
  return has_vector_rows(tokens) &&
         sets.get_row_count() == sets.get_set_count() * sets.get_slot_count();
}

/// Returns the shape of `tokens` [P, ..., D], whose middle dimensions count as frames.
inline kernels::TokenShape get_token_shape(const Tensor& tokens, const PackedLayout& sets) {
  return make_arguments<kernels::TokenShape>(sets.get_set_count(), sets.get_slot_count(),
                                             tokens.numel() / tokens.size(0) / tokens.size(-1),
                                             tokens.size(-1));
}

inline Tensor get_slot_mask(const PackedLayout& sets) {
  return sets.get_optional_mask().defined() ? sets.get_optional_mask().contiguous() : Tensor();
}

}  // namespace osgar::ops::cuda
