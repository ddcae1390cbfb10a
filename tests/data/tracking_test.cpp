#include "osgar/data/tracking.h"

#include <random>
#include <set>

#include "support/files.h"

namespace osgar::testing {
namespace {

using data::TrackMode;
using ::testing::IsEmpty;

struct TestPose {
  int64_t frame_number;
  float x;
  int64_t track_id = -1;
};

/// Returns `poses`, which are 100 pixels tall, after link_tracks().
data::PoseSequence make_linked_sequence(const std::vector<TestPose>& poses,
                                        TrackMode mode = TrackMode::kAuto) {
  data::PoseSequence sequence{.size = {1000, 1000}};
  for (const auto& [frame_number, x, track_id] : poses) {
    sequence.poses.push_back({frame_number, track_id, {{x, 0}, {x, 100}}});
  }
  data::link_tracks(sequence, 30, mode);
  return sequence;
}

std::vector<int64_t> link_poses(const std::vector<TestPose>& poses,
                                TrackMode mode = TrackMode::kAuto) {
  std::vector<int64_t> track_ids;
  for (const data::Pose& pose : make_linked_sequence(poses, mode).poses)
    track_ids.push_back(pose.track_id);
  return track_ids;
}

/// Returns two distant people, with one pair of `track_ids` per frame.
std::vector<TestPose> make_two_people(const std::vector<int64_t>& track_ids) {
  std::vector<TestPose> poses;
  for (int i = 0; i < std::ssize(track_ids); ++i)
    poses.push_back({i / 2, static_cast<float>(500 * (i % 2) + i), track_ids[i]});
  return poses;
}

TEST(Tracking, UsesOptimalInsteadOfGreedyMatching) {
  EXPECT_THAT(link_poses({{0, 60}, {0, 0}, {1, 50}, {1, 120}}), ElementsAre(1, 0, 0, 1));
}

TEST(Tracking, StartsNewTrackOnlyAfterLongGapOrLargeDisplacement) {
  EXPECT_THAT(link_poses({{0, 0}, {10, 20}, {40, 20}, {41, 500}}), ElementsAre(0, 0, 1, 2));
}

TEST(Tracking, PredictsMotionThroughCrossingAndOcclusion) {
  EXPECT_THAT(link_poses({{0, 0},
                          {0, 280},
                          {1, 40},
                          {1, 240},
                          {2, 80},
                          {2, 200},
                          {3, 120},
                          {3, 160},
                          {4, 160},
                          {4, 120},
                          {9, 360},
                          {9, -80}}),
              ElementsAre(0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1));
}

TEST(Tracking, KeepsInputIdsOnlyIfUniquePerFrame) {
  EXPECT_THAT(link_poses({{0, 0, 7}, {1, 500, 7}, {1, 0, 3}}), ElementsAre(7, 7, 3));
  EXPECT_THAT(link_poses({{0, 0, 0}, {1, 500, 0}, {1, 0, 0}}), ElementsAre(0, 1, 0));
}

TEST(Tracking, LeavesTrackedInputUnchangedWithoutNote) {
  // ID 4 starts far from where 9 ends, and 7 returns after a long gap.
  const std::vector<TestPose> poses = {{0, 0, 7},   {0, 500, 9}, {1, 5, 7},   {1, 505, 9},
                                       {2, 580, 4}, {3, 585, 4}, {90, 900, 7}};
  EXPECT_THAT(link_poses(poses), ElementsAre(7, 9, 7, 9, 4, 4, 7));
  EXPECT_THAT(make_linked_sequence(poses).notes, IsEmpty());
  EXPECT_THAT(link_poses({{0, 0, 9}, {0, 10, 7}}), ElementsAre(9, 7));
  EXPECT_THAT(make_linked_sequence({}).notes, IsEmpty());
}

TEST(Tracking, RepairsPartialDuplicatedAndFragmentedIds) {
  const std::vector<std::vector<int64_t>> inputs = {
      {7, 9, 7, 9, -1, -1, 7, 9, 7, 9},   // a frame without IDs
      {-1, -1, -1, 9, 7, 9, 7, 9, 7, 9},  // a tracker that confirms tracks late
      {7, 9, 7, 9, 7, 7, 7, 9, 7, 9},     // a duplicate
      {7, 9, 1, 2, 3, 4, 5, 6, 8, 10},    // new IDs in every frame
      {1, 2, 7, 9, 7, 9, 3, 4, 7, 9},     // some IDs that last one frame
      {7, 9, 7, 9, 7, 2, 1, 2, 1, 2},     // fragments
      {7, 9, 1, 9, 1, 9, 7, 9, 7, 9},     // a fragment within a track
  };
  for (const std::vector<int64_t>& track_ids : inputs) {
    EXPECT_THAT(link_poses(make_two_people(track_ids)), ElementsAre(7, 9, 7, 9, 7, 9, 7, 9, 7, 9))
        << ::testing::PrintToString(track_ids);
  }
  EXPECT_THAT(make_linked_sequence(make_two_people(inputs[0])).notes,
              ElementsAre(HasSubstr("linked into 2 tracks (new IDs for 2 of 10 poses)")));
}

TEST(Tracking, DoesNotJoinIdsThatShareAFrame) {
  EXPECT_THAT(link_poses({{0, 0, 7}, {1, 0, 7}, {2, 5, 9}, {3, 0, 7}, {3, 5, 9}}),
              ElementsAre(7, 7, 9, 7, 9));
}

TEST(Tracking, IgnoresIdsThatAreDetectionOrderOrConstant) {
  EXPECT_THAT(link_poses(make_two_people({7, 9, 9, 7, 7, 9, 9, 7})),
              ElementsAre(0, 1, 0, 1, 0, 1, 0, 1));
  EXPECT_THAT(link_poses({{0, 0, 5}, {1, 0, 5}, {2, 0, 5}, {2, 500, 5}, {3, 500, 5}}),
              ElementsAre(0, 0, 0, 1, 1));
}

TEST(Tracking, KeepsOrIgnoresIdsOnRequest) {
  EXPECT_THAT(link_poses(make_two_people({7, 9, 1, 2, -1, 2}), TrackMode::kKeep),
              ElementsAre(7, 9, 1, 2, 1, 2));
  EXPECT_THAT(link_poses(make_two_people({7, 9, 9, 7, 7, 9}), TrackMode::kKeep),
              ElementsAre(7, 9, 9, 7, 7, 9));
  EXPECT_THAT(link_poses(make_two_people({7, 9, 7, 9}), TrackMode::kLink), ElementsAre(0, 1, 0, 1));
}

TEST(Tracking, GivesUniqueIdsPerFrameForAnyInput) {
  std::mt19937 generator(GTEST_FLAG_GET(random_seed));
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<TestPose> poses;
    for (int64_t i = 0, frame_number = 0; i < 40; ++i) {
      frame_number += generator() % 3 == 0 ? 1 : 0;
      const auto x = static_cast<float>(generator() % 150);
      poses.push_back({frame_number, x, static_cast<int64_t>(generator() % (2 + trial % 30)) - 1});
    }
    std::set<std::pair<int64_t, int64_t>> keys;
    for (const auto& pose : make_linked_sequence(poses, static_cast<TrackMode>(trial % 3)).poses) {
      ASSERT_GE(pose.track_id, 0);
      ASSERT_TRUE(keys.emplace(pose.frame_number, pose.track_id).second) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace osgar::testing
