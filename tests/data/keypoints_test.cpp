#include "osgar/data/keypoints.h"

#include <gtest/gtest.h>

namespace osgar::data {
namespace {

TEST(Keypoints, DetectsMissingPosesInTrackView) {
  const Keypoints keypoints = {kMissingPoint, kMissingPoint, kMissingPoint, {3, 4}};
  const TrackView track(keypoints, 2);
  ASSERT_EQ(track.get_frame_count(), 2);
  EXPECT_TRUE(are_all_missing(track[0]));
  EXPECT_FALSE(are_all_missing(track[1]));
  EXPECT_EQ(track[1][1], (Point2f{3, 4}));
}

}  // namespace
}  // namespace osgar::data
