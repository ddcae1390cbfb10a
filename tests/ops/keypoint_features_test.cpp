#include "ops/keypoint_features.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(JointFeatures, MatchReferenceWithMissingKeypoints) {
  for (const int64_t joint_count : {1, 2, 17}) {
    const Tensor is_missing = (at::rand({4, 5, 6, joint_count, 1}) < 0.2) |
                              (at::rand({4, 5, 6, 1, 1}) < 0.2) | (at::rand({4, 5, 1, 1, 1}) < 0.2);
    const Tensor keypoints =
        (50 * at::rand({4, 5, 1, joint_count, 2}) + at::randn({4, 5, 6, joint_count, 2}))
            .masked_fill(is_missing, std::nan(""));
    expect_matches_reference(
        [](const auto& x) {
          return ops::compute_joint_features(x[0], x[1], x[2], x[3]).features.detach();
        },
        {keypoints, 100 + 500 * at::rand({4, 2}), at::randn({8}), at::rand({8}) + 0.5});
  }
}

TEST(KeypointFeatures, MarkPeopleWithVisibleJointsAsPresent) {
  for_each_backend([](at::Device device) {
    // The larger size exceeds the shared memory of every GPU.
    for (const int64_t frame_count : {3, 500}) {
      const Tensor present = make_ragged_mask(2, 3).to(device);
      const Tensor keypoints = at::full({2, 3, frame_count, 40, 2}, NAN, device);
      keypoints.select(2, 1).select(2, 5).masked_fill_(present.unsqueeze(2), 7);
      const Tensor frame_size = at::full({2, 2}, 100.F, device);
      const Tensor ones = at::ones({12}, device);
      EXPECT_TRUE(
          ops::compute_joint_features(keypoints, frame_size, ones.slice(0, 4), ones.slice(0, 4))
              .present.equal(present));
      EXPECT_TRUE(ops::compute_relative_features(keypoints, frame_size, true, ones, ones)
                      .present.equal(present));
    }
  });
}

Tensor compute_raw_features(const Tensor& keypoints) {
  return ops::compute_relative_features(keypoints, at::full({keypoints.size(0), 2}, 100.0F), true,
                                        at::zeros({12}), at::ones({12}))
      .features;
}

TEST(RelativeFeatures, MatchReferenceWithMissingKeypoints) {
  for (const auto& [frame_count, joint_count] :
       {std::pair(6, 1), {6, 2}, {6, 17}, {1, 4}, {25, 17}}) {
    const Tensor is_missing = (at::rand({4, 5, frame_count, joint_count, 1}) < 0.2) |
                              (at::rand({4, 5, frame_count, 1, 1}) < 0.2) |
                              (at::rand({4, 5, 1, 1, 1}) < 0.2);
    const Tensor keypoints = (50 * at::rand({4, 5, 1, joint_count, 2}) +
                              3 * at::randn({4, 5, frame_count, joint_count, 2}))
                                 .masked_fill(is_missing, std::nan(""));
    const bool mirror = joint_count != 2;
    expect_matches_reference(
        [&](const auto& x) {
          return ops::compute_relative_features(x[0], x[1], mirror, x[2], x[3]).features.detach();
        },
        {keypoints, 100 + 500 * at::rand({4, 2}), at::randn({12}), at::rand({12}) + 0.5});
  }
}

TEST(RelativeFeatures, MatchDocumentedFormulas) {
  // Two people of size 1, each with two vertically aligned joints. One moves from x = 6 to 10.
  const Tensor keypoints =
      at::tensor({0, -1, 0, 1, 0, -1, 0, 1, 6, -1, 6, 1, 10, -1, 10, 1}, at::kFloat)
          .view({1, 2, 2, 2, 2});
  const double root_length = std::pow(37, 0.25);  // the last joint is (6, 1) from the center (4, 0)
  EXPECT_TRUE(is_close(compute_raw_features(keypoints).view({-1, 12})[-1],
                       at::tensor({-6 / root_length, 1 / root_length, root_length, -1.0, -2.0, 0.0,
                                   2.0, -std::sqrt(2), 0.0, 0.0, 1.0, std::exp(-12)}),
                       1e-4));
}

TEST(RelativeFeatures, AreInvariantToTranslationScaleAndReflectionExceptSideChannel) {
  const Tensor keypoints = 200 * at::rand({3, 4, 1, 1, 2}) + 20 * at::rand({3, 4, 5, 6, 2});
  const Tensor features = compute_raw_features(keypoints);
  EXPECT_TRUE(is_close(compute_raw_features(3 * keypoints + 77), features, 1e-4));
  const Tensor mirrored_features = compute_raw_features(keypoints * at::tensor({-1.0F, 1.0F}));
  mirrored_features.select(-1, 3).neg_();
  EXPECT_TRUE(is_close(mirrored_features, features));
}

}  // namespace
}  // namespace osgar::testing
