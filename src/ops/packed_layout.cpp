#include "osgar/ops/packed_layout.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "ops/dispatch.h"

namespace osgar::ops {
namespace {

using at::Tensor;

/// Returns `x` with trailing dimensions of size 1, to broadcast against `target`.
Tensor view_for_broadcast(const Tensor& x, const Tensor& target) {
  at::DimVector shape(x.sizes());
  shape.resize(target.dim(), 1);
  return x.view(shape);
}

}  // namespace

PackedLayout::PackedLayout(int64_t set_count, int64_t slot_count)
    : set_count_(set_count), slot_count_(slot_count) {}

PackedLayout::PackedLayout(const Tensor& present, const Tensor& prototype)
    : set_count_(present.size(0)), slot_count_(present.size(1)), present_(present) {
  if (!uses_compact_layout(prototype)) return;
  padded_indices_ = present.flatten().nonzero().flatten();
  if (padded_indices_.size(0) == set_count_ * slot_count_) present_ = padded_indices_ = Tensor();
}

Tensor PackedLayout::get_present_mask(at::Device device) const {
  if (present_.defined()) return present_;
  return at::ones({set_count_, slot_count_}, at::device(device).dtype(at::kBool));
}

Tensor PackedLayout::pack(const Tensor& padded) const {
  const Tensor padded_rows = padded.flatten(0, 1);
  return padded_indices_.defined() ? padded_rows.index_select(0, padded_indices_) : padded_rows;
}

Tensor PackedLayout::unpack(const Tensor& rows) const {
  if (padded_indices_.defined()) {
    const Tensor flat_rows = rows.reshape({rows.size(0), -1});
    at::DimVector shape(rows.sizes());
    shape[0] = slot_count_;
    shape.insert(shape.begin(), set_count_);
    return flat_rows.new_zeros({set_count_ * slot_count_, flat_rows.size(1)})
        .index_add_(0, padded_indices_, flat_rows)
        .view(shape);
  }
  const Tensor padded = rows.unflatten(0, {set_count_, slot_count_});
  return present_.defined() ? padded * view_for_broadcast(present_, padded) : padded;
}

Tensor PackedLayout::mean(const Tensor& rows) const {
  const Tensor sum = unpack(rows).sum(1);
  return present_.defined() ? sum / view_for_broadcast(present_.sum(1), sum) : sum / slot_count_;
}

Tensor PackedLayout::max(const Tensor& rows, bool split_tied_gradient) const {
  Tensor padded = unpack(rows);
  if (present_.defined())
    padded = padded.masked_fill(~view_for_broadcast(present_, padded), -INFINITY);
  return split_tied_gradient ? padded.amax(1) : std::get<0>(padded.max(1));
}

int64_t PackedLayout::get_padded_index(int64_t row) const {
  return padded_indices_.defined() ? padded_indices_.const_data_ptr<int64_t>()[row] : row;
}

int64_t PackedLayout::get_first_row(int64_t set_index) const {
  if (!padded_indices_.defined()) return set_index * slot_count_;
  const auto* indices = padded_indices_.const_data_ptr<int64_t>();
  return std::lower_bound(indices, indices + get_row_count(), set_index * slot_count_) - indices;
}

}  // namespace osgar::ops
