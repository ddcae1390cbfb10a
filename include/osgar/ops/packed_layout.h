#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// The layout of B sets of up to N members, such as the people of B clips, packed into P rows.
///
/// In the compact layout, absent members have no row. In the padded layout every slot has a row
/// (P = B N), which keeps shapes fixed; the rows of absent members hold arbitrary finite values.
class PackedLayout {
 public:
  /// Creates a layout in which every member is present.
  PackedLayout(int64_t set_count, int64_t slot_count);

  /// present:   [B, N] bool, true for an occupied slot; each set needs at least one
  /// prototype: a tensor of the device and type that the rows will have
  PackedLayout(const at::Tensor& present, const at::Tensor& prototype);

  [[nodiscard]] int64_t get_set_count() const { return set_count_; }
  [[nodiscard]] int64_t get_slot_count() const { return slot_count_; }
  [[nodiscard]] int64_t get_row_count() const {
    return padded_indices_.defined() ? padded_indices_.size(0) : set_count_ * slot_count_;
  }

  /// Returns the [B, N] bool presence mask; undefined if every member is known to be present.
  [[nodiscard]] const at::Tensor& get_optional_mask() const { return present_; }
  /// Returns the presence mask on `device`, always defined.
  [[nodiscard]] at::Tensor get_present_mask(at::Device device) const;

  /// Converts `padded` [B, N, ...] to rows [P, ...].
  [[nodiscard]] at::Tensor pack(const at::Tensor& padded) const;
  /// Converts `rows` [P, ...] to [B, N, ...], with zeros for absent members.
  [[nodiscard]] at::Tensor unpack(const at::Tensor& rows) const;
  /// Returns the mean over the present members of each set: [P, ...] -> [B, ...].
  [[nodiscard]] at::Tensor mean(const at::Tensor& rows) const;
  /// Returns the maximum over the present members of each set: [P, ...] -> [B, ...]. In a tie, one
  /// member receives the gradient, or all do equally with `split_tied_gradient`.
  [[nodiscard]] at::Tensor max(const at::Tensor& rows, bool split_tied_gradient = false) const;

  /// Returns whether every row is a present member, as the CPU kernels require.
  [[nodiscard]] bool is_compact() const { return padded_indices_.defined() || !present_.defined(); }
  /// Returns the index of `row` in the padded layout: set * N + slot.
  [[nodiscard]] int64_t get_padded_index(int64_t row) const;
  /// Returns the index of the set's first row; for `set_index` = B, the row count.
  [[nodiscard]] int64_t get_first_row(int64_t set_index) const;

 private:
  int64_t set_count_;
  int64_t slot_count_;
  at::Tensor present_;
  at::Tensor padded_indices_;  // [P], ascending; undefined if every slot has a row
};

}  // namespace osgar::ops
