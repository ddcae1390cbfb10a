#include "data/joint_map.h"

#include "data/named_layouts.h"
#include "support/files.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;
using ::testing::IsEmpty;
using JointNames = std::vector<std::string>;

/// Returns, for each of `target_joints`, the mean index of its sources in `input_joints`, or -1.
std::vector<float> map_joint_indices(const JointNames& input_joints,
                                     const JointNames& target_joints) {
  Keypoints pose;
  for (size_t j = 0; j < input_joints.size(); ++j) pose.push_back({static_cast<float>(j), 0});
  std::vector<float> indices;
  for (const Point2f point : JointMap(input_joints, target_joints).convert_pose(pose))
    indices.push_back(point.is_missing() ? -1 : point.x);
  return indices;
}

JointNames get_joint_names(std::string_view layout_name) {
  return get_named_layout(layout_name).joints;
}

TEST(JointMap, SelectsCocoJointsWithoutNote) {
  const JointNames coco_joints = get_joint_names("coco17");
  EXPECT_THAT(map_joint_indices(get_joint_names("body25"), coco_joints),
              ElementsAre(0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11));
  EXPECT_THAT(map_joint_indices(get_joint_names("coco18"), coco_joints),
              ElementsAre(0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10));
  EXPECT_THAT(map_joint_indices(get_joint_names("mediapipe33"), coco_joints),
              ElementsAre(0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28));
  for (const char* name : {"body25b", "halpe26", "halpe68", "halpe136", "wholebody133"}) {
    EXPECT_THAT(map_joint_indices(get_joint_names(name), coco_joints),
                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
    EXPECT_EQ(JointMap(get_joint_names(name), coco_joints).format_note(), std::nullopt);
  }
}

TEST(JointMap, MatchesAnySpelling) {
  for (const char* name : {"LWrist", "l_wrist", "Left Wrist", "leftwrist", "WRIST_L", "WristLeft",
                           "Lwrist", "wrist.L", "HandLeft"}) {
    EXPECT_THAT(map_joint_indices({"right_wrist", name}, {"left_wrist"}), ElementsAre(1)) << name;
    EXPECT_THAT(map_joint_indices({"right_wrist", "left_wrist"}, {name}), ElementsAre(1)) << name;
  }
}

TEST(JointMap, MapsEveryNamedLayoutToItself) {
  for (const auto& [name, layout] : get_named_layouts()) {
    const std::vector<float> indices = map_joint_indices(layout.joints, layout.joints);
    for (int j = 0; j < layout.size(); ++j) EXPECT_EQ(indices[j], j) << name;
  }
}

TEST(JointMap, ApproximatesJointsBySynonymsAndMidpoints) {
  EXPECT_THAT(map_joint_indices(get_joint_names("coco17"), get_joint_names("kinect15")),
              ElementsAre(0, 5.5, 8.5, 5, 7, 9, 6, 8, 10, 11, 13, 15, 12, 14, 16));
  const JointMap joint_map(get_joint_names("coco17"), JointNames{"head", "pelvis"});
  EXPECT_THAT(joint_map.format_note().value_or(""),
              HasSubstr("head by nose; pelvis by the mean of left_hip, right_hip."));
  Keypoints pose(17);
  pose[11] = kMissingPoint;
  EXPECT_TRUE(joint_map.convert_pose(pose)[1].is_missing());
  for (const auto& [name, layout] : get_named_layouts()) {
    if (name == "box") continue;
    EXPECT_THAT(JointMap(layout.joints, get_joint_names("kinect15")).get_missing_joints(),
                IsEmpty())
        << name;
  }
}

TEST(JointMap, ReportsJointsWithoutSource) {
  EXPECT_THAT(JointMap(get_joint_names("kinect15"), get_joint_names("coco17")).get_missing_joints(),
              ElementsAre("left_eye", "right_eye", "left_ear", "right_ear"));
  EXPECT_THAT(map_joint_indices({"ball", "left_hip"}, {"pelvis", "ball"}), ElementsAre(-1, 0));
}

TEST(JointMap, ComputesPaddedBoxFromKeypoints) {
  const JointMap joint_map(JointNames{"a", "b"}, get_joint_names("box"));
  EXPECT_EQ(joint_map.convert_pose(Keypoints{{20, 20}, {50, 140}}),
            (Keypoints{{10, 10}, {60, 10}, {60, 150}, {10, 150}}));
  EXPECT_THAT(joint_map.format_note().value_or(""), HasSubstr("converted to its box"));
}

}  // namespace
}  // namespace osgar::data
