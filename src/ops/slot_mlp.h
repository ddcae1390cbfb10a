#pragma once

#include <vector>

#include "ops/mlp.h"
#include "osgar/ops/packed_layout.h"

namespace osgar::ops {

/// The assignment of each set's members to M groups.
struct Partition {
  at::Tensor group_indices = {};  // [B, N] int64 in 0..M-1, -1 if absent; undefined: all 0
  int64_t group_count = 1;        // M
};

struct SlotInput {
  at::Tensor tokens;  // [P, T, D]
  PackedLayout sets;
  Partition partition = {};
};

/// Applies an MLP to the concatenated slots of each group, with zeros for the slots outside the
/// group (eq. 5 and 7). The CPU kernel skips those zeros.
///
/// inputs:  all with the same B, M, T and D; their slots are concatenated in order
/// fc1:     weight [hidden, D x the total slot count], bias [hidden]
/// returns: [B M, T, out]
at::Tensor slot_mlp(const std::vector<SlotInput>& inputs, const Affine& fc1, const Affine& fc2);

}  // namespace osgar::ops
