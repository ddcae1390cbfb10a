#include "data/joint_order.h"

#include "data/joint_map.h"
#include "data/named_layouts.h"
#include "support/files.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

/// Returns ten frames of a standing person in the layout `name`. Joints that cannot be derived from
/// coco17 are missing.
std::deque<Pose> make_standing_poses(std::string_view name) {
  constexpr Point2f kLeftJoints[] = {{3, -75}, {7, -74}, {18, -53}, {24, -27},
                                     {26, -3}, {11, 0},  {13, 40},  {13, 80}};
  Keypoints coco_pose = {{0, -72}};
  for (const auto [x, y] : kLeftJoints) coco_pose.insert(coco_pose.end(), {{x, y}, {-x, y}});
  const JointMap joint_map(get_named_layout("coco17").joints, get_named_layout(name).joints);
  Keypoints pose = joint_map.convert_pose(coco_pose);
  // Synonyms, such as a wrist and its hand, would otherwise coincide.
  for (size_t j = 1; j < pose.size(); j += 2) pose[j].y += 3;
  return std::deque<Pose>(10, {.keypoints = pose});
}

TEST(JointOrder, AcceptsEveryLayoutInItsOwnOrder) {
  for (const auto& [name, layout] : get_named_layouts())
    EXPECT_EQ(check_joint_order(make_standing_poses(name), layout.joints), std::nullopt) << name;
  EXPECT_EQ(check_joint_order({}, get_named_layout("coco17").joints), std::nullopt);
}

TEST(JointOrder, NamesTheLayoutThatFits) {
  for (const auto& [actual_name, actual] : get_named_layouts()) {
    for (const auto& [assumed_name, assumed] : get_named_layouts()) {
      if (assumed.size() != actual.size() || assumed_name == actual_name) continue;
      const Warning warning =
          check_joint_order(make_standing_poses(actual_name), assumed.joints).value_or(Warning());
      EXPECT_EQ(warning.code, "joint_order") << actual_name << " as " << assumed_name;
      EXPECT_THAT(warning.message, HasSubstr("They fit " + actual_name + ":"));
    }
  }
}

TEST(JointOrder, WarnsOfOrderThatFitsNoLayout) {
  std::deque<Pose> poses = make_standing_poses("coco17");
  for (Pose& pose : poses) std::ranges::reverse(pose.keypoints);
  EXPECT_THAT(
      check_joint_order(poses, get_named_layout("coco17").joints).value_or(Warning()).message,
      HasSubstr("Check the input's layout."));
}

}  // namespace
}  // namespace osgar::data
