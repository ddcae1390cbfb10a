#include "batching/augment.h"

#include "support/networks.h"

namespace osgar::testing {
namespace {

using batching::ClipTensors;

ClipTensors augment_clips(const batching::AugmentConfig& config, at::Device device) {
  const std::vector<std::string> class_names = {"l_pass", "r_pass", "r_set"};
  const train::TrainingSet training_set = make_small_training_set(device);
  return batching::Augmenter(config, training_set.layout, class_names, device)(training_set.clips)
      .to(at::kCPU);
}

TEST(Augmenter, FlipMirrorsJointsLabelsAndPersonOrder) {
  const ClipTensors& original_clips = get_small_data().train.clips;
  for (const at::Device device : get_test_devices()) {
    const ClipTensors augmented_clips = augment_clips({.flip = 1}, device);
    for (int64_t b = 0; b < original_clips.size(); ++b) {
      const auto label = original_clips.labels[b].item<int64_t>();
      if (label == 2) {  // r_set, whose mirrored class is not known
        EXPECT_TRUE(at::equal(augmented_clips.keypoints[b].nan_to_num(),
                              original_clips.keypoints[b].nan_to_num()));
        continue;
      }
      const auto last_person_index =
          original_clips.compute_presence_mask()[b].sum().item<int64_t>() - 1;
      const Tensor left_wrist = original_clips.keypoints[b][0].select(1, 9);
      const Tensor right_wrist = augmented_clips.keypoints[b][last_person_index].select(1, 10);
      EXPECT_EQ(augmented_clips.labels[b].item<int64_t>(), 1 - label);
      EXPECT_TRUE(
          is_close(right_wrist.select(1, 0).nan_to_num(),
                   (original_clips.frame_size[b][0] - left_wrist.select(1, 0)).nan_to_num()));
      EXPECT_TRUE(
          at::equal(augmented_clips.actions[b][last_person_index], original_clips.actions[b][0]));
    }
  }
}

TEST(Augmenter, ShiftTranslatesClipUniformlyWithinRange) {
  const ClipTensors& original_clips = get_small_data().train.clips;
  for (const at::Device device : get_test_devices()) {
    const Tensor shifted_keypoints = augment_clips({.shift = 0.1}, device).keypoints;
    const Tensor displacement = (shifted_keypoints - original_clips.keypoints).flatten(1, 3) /
                                original_clips.frame_size.unsqueeze(1);
    const Tensor offset = displacement.nanmean(1, true);
    EXPECT_LT((displacement - offset).nan_to_num().abs().max().item<double>(), 1e-5);
    EXPECT_NEAR(offset.abs().max().item<double>(), 0.08, 0.0201);
  }
}

TEST(Augmenter, ScalePreservesFrameCenter) {
  const ClipTensors& original_clips = get_small_data().train.clips;
  const Tensor center = original_clips.frame_size.view({-1, 1, 1, 1, 2}) / 2;
  const Tensor original_offsets = (original_clips.keypoints - center).nan_to_num().flatten(1);
  const Tensor scaled_offsets =
      (augment_clips({.scale = 0.2}, at::kCPU).keypoints - center).nan_to_num().flatten(1);
  const Tensor scale_factor = scaled_offsets.norm(2, 1, true) / original_offsets.norm(2, 1, true);
  EXPECT_TRUE(is_close(scaled_offsets, original_offsets * scale_factor));
  EXPECT_NEAR((scale_factor - 1).abs().max().item<double>(), 0.15, 0.0501);
}

TEST(Augmenter, StretchScalesAxesIndependently) {
  const ClipTensors& original_clips = get_small_data().train.clips;
  const auto compute_extent = [&](const Tensor& keypoints) {  // [B, 2]
    return (keypoints - original_clips.frame_size.view({-1, 1, 1, 1, 2}) / 2)
        .abs()
        .nansum({{1, 2, 3}});
  };
  const Tensor scale_factor = compute_extent(augment_clips({.stretch = 0.2}, at::kCPU).keypoints) /
                              compute_extent(original_clips.keypoints);
  EXPECT_NEAR((scale_factor - 1).abs().max().item<double>(), 0.15, 0.0501);
  EXPECT_GT(scale_factor.diff().abs().max().item<double>(), 0.1);
}

TEST(Augmenter, TrimResamplesUniformlyAndPreservesPresence) {
  for (const at::Device device : get_test_devices()) {
    // The first person's x is the time. The second is visible only in the first frame.
    const Tensor keypoints = at::linspace(0, 1, 10).view({10, 1, 1}).repeat({100, 2, 1, 4, 2});
    keypoints.select(1, 1).add_(5).slice(1, 1).fill_(data::kMissing);
    const ClipTensors clips{keypoints, at::ones({100, 2}), at::zeros({100}, at::kLong),
                            at::zeros({100, 2}, at::kLong)};
    const batching::Augmenter augmenter({.trim = 0.2}, data::get_named_layout("box"),
                                        get_small_data().get_known_classes(), device);
    const ClipTensors augmented_clips = augmenter(clips.to(device)).to(at::kCPU);
    EXPECT_TRUE(augmented_clips.compute_presence_mask().all().item<bool>());
    const Tensor frame_times = augmented_clips.keypoints.select(1, 0).flatten(2).select(2, 0);
    EXPECT_LT(frame_times.diff(2).abs().max().item<double>(), 1e-5);
    for (const Tensor& trimmed_fraction :
         {frame_times.select(1, 0), 1 - frame_times.select(1, -1)}) {
      EXPECT_GE(trimmed_fraction.min().item<double>(), 0);
      EXPECT_NEAR(trimmed_fraction.max().item<double>(), 0.18, 0.0201);
    }
  }
}

TEST(Augmenter, DropPersonKeepsOnePersonAndSortsAbsentLast) {
  for (const at::Device device : get_test_devices()) {
    const Tensor presence_mask =
        augment_clips({.drop_person = 0.7}, device).compute_presence_mask();
    EXPECT_LT(presence_mask.sum().item<int64_t>(),
              get_small_data().train.clips.compute_presence_mask().sum().item<int64_t>());
    EXPECT_TRUE(at::equal(presence_mask, at::arange(5) < presence_mask.sum(1, true).clamp_min(1)));
  }
}

}  // namespace
}  // namespace osgar::testing
