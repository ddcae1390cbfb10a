#include "data/row_linking.h"

#include <random>

#include "support/files.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
using ::testing::IsEmpty;

/// The x of the person in each row of each frame, [frames, rows]; kMissing for an empty row.
using RowPositions = std::vector<std::vector<float>>;

PoseSequence make_row_clip(const RowPositions& positions) {
  PoseSequence clip;
  for (int64_t t = 0; t < std::ssize(positions); ++t) {
    for (int64_t row = 0; const float x : positions[t]) {
      if (!std::isnan(x)) clip.poses.push_back({t, row, {{x, 0}, {x, 100}}});
      ++row;
    }
  }
  return clip;
}

int64_t count_row_switches(const RowPositions& positions) {
  return measure_row_continuity(make_row_clip(positions)).switch_count;
}

std::vector<int64_t> link_row_positions(const RowPositions& positions) {
  PoseSequence clip = make_row_clip(positions);
  link_rows(clip);
  std::vector<int64_t> track_ids;
  for (const Pose& pose : clip.poses) track_ids.push_back(pose.track_id);
  return track_ids;
}

TEST(RowLinking, FindsNoSwitchInTracks) {
  EXPECT_EQ(count_row_switches({{0, 300}}), 0);
  // Two people exchange positions exactly: fast, and slowly among people who stand still.
  EXPECT_EQ(count_row_switches({{0, 180}, {60, 120}, {120, 60}, {180, 0}}), 0);
  EXPECT_EQ(count_row_switches({{0, 8, 200, 400, 600}, {8, 0, 200, 400, 600}}), 0);
  // People leave and enter, and a track continues in a new row.
  EXPECT_EQ(count_row_switches({{0, 300, kMissing}, {kMissing, 302, 600}}), 0);
  EXPECT_EQ(count_row_switches({{0, 300, kMissing}, {2, kMissing, 302}}), 0);
}

TEST(RowLinking, CountsSwappedRowsAndMovedPadding) {
  EXPECT_EQ(count_row_switches({{0, 300}, {302, 2}, {304, 4}}), 2);
  EXPECT_EQ(count_row_switches({{0, 300}, {302, kMissing}, {4, 304}}), 2);
}

TEST(RowLinking, DecidesFromAllClipsOfFile) {
  std::vector<RowContinuity> clips(200, {20, 0});
  clips[0] = {0, 0};  // a single frame
  clips[1] = {20, 1};
  EXPECT_THAT(find_untracked_clips(clips), IsEmpty());
  clips[2] = {20, 8};
  EXPECT_THAT(find_untracked_clips(clips), ElementsAre(2));
  clips[3] = clips[4] = {20, 1};
  EXPECT_THAT(find_untracked_clips(clips), ElementsAre(1, 2, 3, 4));
  clips.resize(7);
  EXPECT_THAT(find_untracked_clips(clips), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(find_untracked_clips({}), IsEmpty());
}

TEST(RowLinking, FollowsPeopleWhoAreUndetectedOrEnter) {
  EXPECT_THAT(link_row_positions({{300}, {302, 0}, {304}, {4, 306}}),
              ElementsAre(1, 1, 0, 1, 0, 1));
  // The person who enters takes an unused row if there is one, and never displaces the other.
  EXPECT_THAT(link_row_positions({{0, 300}, {300, kMissing, 600}}), ElementsAre(0, 1, 1, 2));
  EXPECT_THAT(link_row_positions({{0, 300}, {300, 600}}), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(link_row_positions({}), IsEmpty());
}

TEST(RowLinking, RecoversCrossingPeopleFromAnyPermutation) {
  constexpr std::array<float, 4> kStarts = {0, 275, 500, 900};
  constexpr std::array<float, 4> kSpeeds = {25, -25, 10, -40};
  std::mt19937 generator(GTEST_FLAG_GET(random_seed));
  for (int trial = 0; trial < 20; ++trial) {
    RowPositions positions(12);
    std::vector<int64_t> expected_ids;
    std::array<int64_t, 4> people = {0, 1, 2, 3};
    for (size_t t = 0; t < positions.size(); ++t) {
      std::ranges::shuffle(people, generator);
      for (const int64_t person : people) {
        // The offset keeps two people from being at exactly the same position.
        positions[t].push_back(kStarts[person] + kSpeeds[person] * static_cast<float>(t) +
                               static_cast<float>(person));
        expected_ids.push_back(person);
      }
    }
    EXPECT_TRUE(measure_row_continuity(make_row_clip(positions)).has_frequent_switches());
    EXPECT_EQ(link_row_positions(positions), expected_ids);
  }
}

TEST(RowLinking, AcceptsPosesWithNoCommonJoint) {
  PoseSequence clip;
  clip.poses = {{0, 0, {{0, 0}, kMissingPoint}}, {1, 0, {kMissingPoint, {0, 100}}}};
  EXPECT_EQ(measure_row_continuity(clip).step_count, 0);
  link_rows(clip);
  EXPECT_EQ(clip.poses[1].track_id, 0);
}

}  // namespace
}  // namespace osgar::data
