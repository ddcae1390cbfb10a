#include "batching/batch_loader.h"

#include "batching/augment.h"
#include "support/tensors.h"

namespace osgar::testing {
namespace {

using batching::ClipTensors;

/// Fills each image with its frame number.
struct FrameNumberSource : data::FrameSource {
  [[nodiscard]] data::VideoInfo probe_video(const std::filesystem::path& /*path*/) const override {
    return {};
  }
  void read_frames(const data::VideoClipRef& video_ref, std::span<const int64_t> frame_indices,
                   data::ImageSize /*size*/, std::span<uint8_t> rgb_images) const override {
    for (size_t i = 0; i < rgb_images.size(); ++i) {
      rgb_images[i] =
          video_ref.frame_numbers[frame_indices[i * frame_indices.size() / rgb_images.size()]];
    }
  }
};

ClipTensors make_box_clips(int64_t clip_count, const Tensor& corners) {
  return {corners.expand({clip_count, 1, 3, 4, 2}).clone(),
          at::tensor({80.0F, 60.0F}).repeat({clip_count, 1}), at::zeros({clip_count}, at::kLong),
          at::zeros({clip_count, 1}, at::kLong)};
}

TEST(BatchLoader, LoadsSampledFramesInOrderWithBoundedPrefetch) {
  ClipTensors clips = make_box_clips(2, at::arange(3.0F).view({3, 1, 1}));
  clips.videos = std::make_shared<batching::VideoClipIndex>(batching::VideoClipIndex{
      std::make_shared<FrameNumberSource>(), {4, 2}, {{"", {10, 11, 12}}, {"", {20, 21, 22}}}});
  clips.video_clip_index = at::arange(2);
  int64_t last_requested_index = 0;
  const auto get_clip_indices = [&](int64_t i) {
    last_requested_index = i;
    return at::full({1}, i % 2, at::kLong);
  };
  const auto sample_frames = [](const ClipTensors&, int64_t i) {
    return at::full({1, 1}, i % 3, at::kLong);
  };
  const auto loader = batching::make_batch_loader(
      clips,
      {.end_batch = 1000, .get_clip_indices = get_clip_indices, .sample_frames = sample_frames});
  for (int64_t i = 0; i < 6; ++i) {
    const ClipTensors batch = loader->load_next_batch().clips;
    EXPECT_TRUE(
        at::equal(batch.images, at::full({1, 1, 2, 4, 3}, 10 + i % 2 * 10 + i % 3, at::kByte)));
    EXPECT_TRUE(at::equal(batch.keypoints, at::full({1, 1, 1, 4, 2}, i % 3, at::kFloat)));
    EXPECT_EQ(last_requested_index, i + 2L * at::get_num_threads());
  }
}

TEST(Augmenter, TransformsImagesAndBoxesConsistently) {
  ClipTensors clips = make_box_clips(
      20, at::tensor({20.0F, 24.0F, 30.0F, 24.0F, 30.0F, 32.0F, 20.0F, 32.0F}).view({4, 2}));
  clips.images = at::zeros({20, 3, 30, 40, 3}, at::kByte);  // half the frame's size
  clips.images.slice(2, 12, 16).slice(3, 10, 15).fill_(255);
  const std::vector<std::string> class_names = {"a"};
  const batching::Augmenter augmenter({.flip = 0.5, .shift = 0.1, .scale = 0.2, .stretch = 0.2},
                                      data::get_named_layout("box"), class_names, at::kCPU);
  const ClipTensors augmented_clips = augmenter(clips);
  const Tensor intensity = augmented_clips.images.sum({1, 4});  // [B, H, W]
  const auto compute_centroid = [](const Tensor& intensity_profile) {
    return (intensity_profile * (2 * at::arange(intensity_profile.size(1)) + 1)).sum(1) /
           intensity_profile.sum(1);
  };
  const Tensor centroid_error =
      at::stack({compute_centroid(intensity.sum(1)), compute_centroid(intensity.sum(2))}, 1) -
      augmented_clips.keypoints.mean({1, 2, 3});
  EXPECT_LT(centroid_error.abs().max().item<double>(), 0.4);  // 1 is half an image pixel
}

}  // namespace
}  // namespace osgar::testing
