#include "openset/folds.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Folds, SplitVideoOnlyIfItContainsEntireClass) {
  const Tensor video_ids = at::arange(120).floor_divide(4) * 7;
  const Tensor labels = (at::arange(120) % 2 + 1).masked_fill(video_ids == 0, 0);
  const Tensor fold_indices =
      openset::assign_stratified_group_folds(video_ids, labels, 10).view({30, 4});
  EXPECT_TRUE(at::equal(fold_indices[0], at::tensor({0L, 2L, 5L, 7L})));
  EXPECT_TRUE(at::equal(fold_indices.slice(0, 1).amin(1), fold_indices.slice(0, 1).amax(1)));
}

TEST(Folds, StratifyClassesRegardlessOfVideoOrder) {
  const Tensor video_ids = at::arange(50).floor_divide(2);
  const Tensor labels = video_ids % 5;  // round-robin would put each class in one fold
  const Tensor fold_indices = openset::assign_stratified_group_folds(video_ids, labels, 5);
  EXPECT_TRUE(at::equal(at::bincount(5 * labels + fold_indices), at::full({25}, 2)));
  EXPECT_TRUE(at::equal(fold_indices.view({25, 2}).amin(1), fold_indices.view({25, 2}).amax(1)));
}

TEST(Folds, NeverAssignAllClipsToOneFold) {
  const Tensor fold_indices =
      openset::assign_stratified_group_folds(at::zeros({2}, at::kLong), at::arange(2), 5);
  EXPECT_FALSE(at::equal(fold_indices[0], fold_indices[1]));
}

}  // namespace
}  // namespace osgar::testing
