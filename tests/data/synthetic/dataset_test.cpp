#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "base/strings.h"
#include "config/yaml.h"
#include "data/builtin.h"
#include "data/readers/volleyball_annotations.h"
#include "data/synthetic/body.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace data;

constexpr int kJointCount = 17;

Dataset generate_dataset(const std::string& yaml, const DatasetOptions& options = {}) {
  ConfigSection section = ConfigSection(parse_yaml("data: " + yaml, "a.yaml")).get_section("data");
  return configure_synthetic(section)(options);
}

uint64_t hash_keypoints(const Dataset& dataset) {
  uint64_t hash = 0;
  for (const Clip& clip : dataset.clips) {
    for (const Track& track : clip.people) {
      hash = hash_combine(hash, std::as_bytes(std::span(track.keypoints)));
    }
  }
  return hash;
}

double compute_missing_fraction(const Dataset& dataset) {
  int64_t visible_count = 0;
  for (const Clip& clip : dataset.clips) {
    for (const Track& track : clip.people) {
      visible_count += std::ranges::count(track.keypoints, false, &Point2f::is_missing);
    }
  }
  const int64_t keypoint_count = std::ssize(dataset.clips) * 12 * dataset.frame_count * kJointCount;
  return 1 - static_cast<double>(visible_count) / static_cast<double>(keypoint_count);
}

TEST(SyntheticDataset, HasBalancedClassesAndThirtyPercentTestVideos) {
  const Dataset dataset = generate_dataset("{clips: 160}");
  EXPECT_TRUE(dataset.is_synthetic);
  EXPECT_EQ(dataset.max_person_count, 12);
  EXPECT_EQ(dataset.clip_duration_seconds, 0.4);
  std::map<bool, std::set<std::string>> videos_by_subset;
  std::vector<int> test_clip_counts(dataset.classes.size());
  std::set<int> action_indices;
  std::set<bool> first_person_halves;
  for (const Clip& clip : dataset.clips) {
    videos_by_subset[clip.is_test].insert(clip.video_name);
    if (clip.is_test) ++test_clip_counts[clip.label];
    for (const Track& track : clip.people) action_indices.insert(track.action);
    if (clip.label == 0) first_person_halves.insert(clip.people[0].keypoints[0].x > clip.width / 2);
  }
  EXPECT_EQ(videos_by_subset[false].size(), 14);
  EXPECT_EQ(videos_by_subset[true].size(), 6);
  EXPECT_EQ(test_clip_counts, std::vector(8, 6));
  EXPECT_EQ(action_indices.size(), dataset.actions.size());
  EXPECT_THAT(first_person_halves, ElementsAre(false, true));
}

TEST(SyntheticDataset, IsDeterministicForSeed) {
  Dataset dataset = generate_dataset("{clips: 25}");
  EXPECT_EQ(hash_keypoints(generate_dataset("{clips: 25}")), hash_keypoints(dataset));
  EXPECT_NE(hash_keypoints(generate_dataset("{clips: 25, seed: 1}")), hash_keypoints(dataset));
  std::erase_if(dataset.clips, [](const Clip& clip) { return clip.is_test; });
  const Dataset train_dataset = generate_dataset("{clips: 25}", {.includes_test_clips = false});
  EXPECT_EQ(hash_keypoints(train_dataset), hash_keypoints(dataset));
}

TEST(SyntheticDataset, SpikerIsInLabeledCourtHalf) {
  const Dataset dataset = generate_dataset("{clips: 160, noise: 0}");
  std::map<std::string, int> spike_counts;
  std::map<std::string, double> x_offsets;
  for (const Clip& clip : dataset.clips) {
    for (const Track& track : clip.people) {
      if (dataset.actions[track.action] != "spiking") continue;
      const std::string& class_name = dataset.classes[clip.label];
      ++spike_counts[class_name];
      x_offsets[class_name] += track.keypoints[0].x - clip.width / 2;
    }
  }
  EXPECT_EQ(spike_counts, (std::map<std::string, int>{{"l_spike", 20}, {"r_spike", 20}}));
  EXPECT_LT(x_offsets["l_spike"], 0);
  EXPECT_GT(x_offsets["r_spike"], 0);
}

TEST(SyntheticDataset, BlockersFaceNetInBothCourtHalves) {
  // From the elevated sideline camera, a player facing right has a smaller y at the left ankle.
  const Dataset dataset = generate_dataset("{clips: 400, noise: 0}", {.frame_count = 1});
  const size_t ankle_index = find_name(dataset.layout.joints, "left_ankle").value_or(0);
  std::array<double, 2> ankle_y_differences{};
  std::array<double, 2> x_offsets{};
  for (const Clip& clip : dataset.clips) {
    for (const Track& track : clip.people) {
      if (dataset.actions[track.action] != "blocking") continue;
      const size_t half_index =
          dataset.classes[clip.label].starts_with('l') ? 1 : 0;  // opposing team
      const Keypoints& pose = track.keypoints;
      ankle_y_differences[half_index] += pose[ankle_index].y - pose[ankle_index + 1].y;
      x_offsets[half_index] += pose[ankle_index].x - clip.width / 2;
    }
  }
  EXPECT_LT(ankle_y_differences[0], 0);
  EXPECT_GT(ankle_y_differences[1], 0);
  EXPECT_LT(x_offsets[0], 0);
  EXPECT_GT(x_offsets[1], 0);
}

TEST(SyntheticDataset, DropsJointsWithNoiseAndStaysInFrameForAnyFrameCount) {
  EXPECT_NEAR(compute_missing_fraction(generate_dataset("{clips: 200}")), 0.05, 0.015);
  for (const int64_t frame_count : {1, 7, 512}) {
    const Dataset dataset = generate_dataset("{clips: 24, noise: 0}", {.frame_count = frame_count});
    EXPECT_EQ(std::ssize(dataset.clips[0].people[0].keypoints), frame_count * kJointCount);
    EXPECT_LT(compute_missing_fraction(dataset), 0.01);
  }
}

TEST(SyntheticDataset, BoneLengthsAreConstant) {
  const Layout layout = get_named_layout("coco17");
  synthetic::PortableRandom generator(0);
  for (size_t action = 0; action < kVolleyballActions.size(); ++action) {
    const synthetic::Body body(
        {.action = static_cast<synthetic::Action>(action), .facing = {3, 4}, .velocity = {2, 0}},
        generator);
    const synthetic::Skeleton early_pose = body.compute_skeleton(-0.3);
    const synthetic::Skeleton late_pose = body.compute_skeleton(0.1);
    for (const auto& [start_joint, end_joint] : layout.bones) {
      if (layout.joints[start_joint].ends_with("_ear")) continue;  // the neck bends
      EXPECT_NEAR((early_pose[start_joint] - early_pose[end_joint]).norm(),
                  (late_pose[start_joint] - late_pose[end_joint]).norm(), 1e-3);
    }
  }
}

TEST(SyntheticDataset, RejectsInvalidClipCounts) {
  EXPECT_THAT(capture_user_error([] { generate_dataset("{clips: 8}"); }),
              HasSubstr("data.clips is 8, but must be at least data.videos = 20"));
  EXPECT_THAT(capture_user_error([] { generate_dataset("{clips: 9000000000000000000}"); }),
              HasSubstr("at most 400000"));
}

}  // namespace
}  // namespace osgar::testing
