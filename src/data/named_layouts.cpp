#include "data/named_layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/strings.h"

namespace osgar::data {
namespace {

/// Returns `layout` with `joints` (space-separated) and `bones` appended.
Layout extend_layout(Layout layout, std::string_view joints,
                     const std::vector<std::array<int64_t, 2>>& bones) {
  for (const std::string_view joint : split_text(joints, " ")) layout.joints.emplace_back(joint);
  layout.bones.insert(layout.bones.end(), bones.begin(), bones.end());
  return layout;
}

/// Appends the 68 iBUG face landmarks. A symmetric pair is named by the index of its right one.
Layout append_face(Layout layout) {
  constexpr std::array<int, 2> kRightLeftPairs[] = {
      {0, 16},  {1, 15},  {2, 14},  {3, 13},  {4, 12},  {5, 11},  {6, 10},  {7, 9},
      {17, 26}, {18, 25}, {19, 24}, {20, 23}, {21, 22}, {31, 35}, {32, 34}, {36, 45},
      {37, 44}, {38, 43}, {39, 42}, {40, 47}, {41, 46}, {48, 54}, {49, 53}, {50, 52},
      {59, 55}, {58, 56}, {60, 64}, {61, 63}, {67, 65}};
  const int64_t offset = layout.size();
  for (int index = 0; index < 68; ++index) layout.joints.push_back(fmt::format("face_{}", index));
  for (const auto [right, left] : kRightLeftPairs) {
    layout.joints[offset + right] = fmt::format("right_face_{}", right);
    layout.joints[offset + left] = fmt::format("left_face_{}", right);
  }
  return layout;
}

/// Appends 21 joints for each hand to a layout that starts with coco17: a root, and 4 per finger.
Layout append_hands(Layout layout) {
  for (const auto& [side, wrist] : {std::pair{"left", 9}, std::pair{"right", 10}}) {
    const int64_t root = layout.size();
    layout = extend_layout(std::move(layout), fmt::format("{}_hand_root", side), {{wrist, root}});
    for (const char* finger : {"thumb", "forefinger", "middle_finger", "ring_finger", "pinky"}) {
      for (int number = 1; number <= 4; ++number) {
        layout.bones.push_back({number == 1 ? root : layout.size() - 1, layout.size()});
        layout.joints.push_back(fmt::format("{}_{}_{}", side, finger, number));
      }
    }
  }
  return layout;
}

// clang-format off
/// Of the layouts with the same joint count, the first is the default.
std::vector<NamedLayout> make_named_layouts() {
  const Layout coco17 = extend_layout({},
      "nose left_eye right_eye left_ear right_ear left_shoulder right_shoulder left_elbow "
      "right_elbow left_wrist right_wrist left_hip right_hip left_knee right_knee left_ankle "
      "right_ankle",
      {{0, 1}, {0, 2}, {1, 3}, {2, 4}, {3, 5}, {4, 6}, {5, 6}, {5, 7}, {7, 9}, {6, 8}, {8, 10},
       {5, 11}, {6, 12}, {11, 12}, {11, 13}, {13, 15}, {12, 14}, {14, 16}});
  const Layout halpe26 = extend_layout(coco17,
      "head neck hip left_big_toe right_big_toe left_small_toe right_small_toe left_heel "
      "right_heel",
      {{17, 18}, {18, 19}, {15, 20}, {16, 21}, {15, 22}, {16, 23}, {15, 24}, {16, 25}});
  return {
    {"coco17", coco17},
    {"coco18", extend_layout({},
      "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist "
      "right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye "
      "right_ear left_ear",
      {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {1, 5}, {5, 6}, {6, 7}, {1, 8}, {8, 9}, {9, 10}, {1, 11},
       {11, 12}, {12, 13}, {0, 14}, {0, 15}, {14, 16}, {15, 17}})},
    {"body25", extend_layout({},
      "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist "
      "mid_hip right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye "
      "right_ear left_ear left_big_toe left_small_toe left_heel right_big_toe right_small_toe "
      "right_heel",
      {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {1, 5}, {5, 6}, {6, 7}, {1, 8}, {8, 9}, {9, 10}, {10, 11},
       {8, 12}, {12, 13}, {13, 14}, {0, 15}, {0, 16}, {15, 17}, {16, 18}, {14, 19}, {19, 20},
       {14, 21}, {11, 22}, {22, 23}, {11, 24}})},
    {"body25b", extend_layout(coco17,
      "upper_neck head_top left_big_toe left_small_toe left_heel right_big_toe right_small_toe "
      "right_heel",
      {{5, 17}, {6, 17}, {17, 18}, {15, 19}, {19, 20}, {15, 21}, {16, 22}, {22, 23}, {16, 24}})},
    {"halpe26", halpe26},
    {"halpe68", append_hands(halpe26)},
    {"halpe136", append_hands(append_face(halpe26))},
    {"wholebody133", append_hands(append_face(extend_layout(coco17,
      "left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel",
      {{15, 17}, {15, 18}, {15, 19}, {16, 20}, {16, 21}, {16, 22}})))},
    {"h36m17", extend_layout({},
      "pelvis right_hip right_knee right_ankle left_hip left_knee left_ankle spine thorax nose "
      "head left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist",
      {{0, 1}, {1, 2}, {2, 3}, {0, 4}, {4, 5}, {5, 6}, {0, 7}, {7, 8}, {8, 9}, {9, 10}, {8, 11},
       {11, 12}, {12, 13}, {8, 14}, {14, 15}, {15, 16}})},
    {"mpii16", extend_layout({},
      "right_ankle right_knee right_hip left_hip left_knee left_ankle pelvis thorax upper_neck "
      "head_top right_wrist right_elbow right_shoulder left_shoulder left_elbow left_wrist",
      {{0, 1}, {1, 2}, {2, 6}, {3, 6}, {3, 4}, {4, 5}, {6, 7}, {7, 8}, {8, 9}, {10, 11}, {11, 12},
       {7, 12}, {7, 13}, {13, 14}, {14, 15}})},
    {"crowdpose14", extend_layout({},
      "left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist left_hip "
      "right_hip left_knee right_knee left_ankle right_ankle head_top neck",
      {{12, 13}, {0, 13}, {1, 13}, {0, 2}, {2, 4}, {1, 3}, {3, 5}, {0, 6}, {1, 7}, {6, 7}, {6, 8},
       {8, 10}, {7, 9}, {9, 11}})},
    {"mediapipe33", extend_layout({},
      "nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye right_eye_outer "
      "left_ear right_ear mouth_left mouth_right left_shoulder right_shoulder left_elbow "
      "right_elbow left_wrist right_wrist left_pinky right_pinky left_index right_index "
      "left_thumb right_thumb left_hip right_hip left_knee right_knee left_ankle right_ankle "
      "left_heel right_heel left_foot_index right_foot_index",
      {{0, 1}, {1, 2}, {2, 3}, {3, 7}, {0, 4}, {4, 5}, {5, 6}, {6, 8}, {0, 9}, {0, 10}, {7, 11},
       {8, 12}, {11, 12}, {11, 13}, {13, 15}, {15, 17}, {15, 19}, {15, 21}, {12, 14}, {14, 16},
       {16, 18}, {16, 20}, {16, 22}, {11, 23}, {12, 24}, {23, 24}, {23, 25}, {25, 27}, {27, 29},
       {27, 31}, {24, 26}, {26, 28}, {28, 30}, {28, 32}})},
    {"ntu25", extend_layout({},
      "spine_base spine_mid upper_neck head left_shoulder left_elbow left_wrist left_hand "
      "right_shoulder right_elbow right_wrist right_hand left_hip left_knee left_ankle left_foot "
      "right_hip right_knee right_ankle right_foot spine_shoulder left_hand_tip left_thumb "
      "right_hand_tip right_thumb",
      {{0, 1}, {1, 20}, {2, 20}, {2, 3}, {4, 20}, {4, 5}, {5, 6}, {6, 7}, {7, 21}, {7, 22},
       {8, 20}, {8, 9}, {9, 10}, {10, 11}, {11, 23}, {11, 24}, {0, 12}, {12, 13}, {13, 14},
       {14, 15}, {0, 16}, {16, 17}, {17, 18}, {18, 19}})},
    {"kinect15", extend_layout({},
      "head neck torso left_shoulder left_elbow left_hand right_shoulder right_elbow right_hand "
      "left_hip left_knee left_foot right_hip right_knee right_foot",
      {{0, 1}, {1, 2}, {1, 3}, {3, 4}, {4, 5}, {1, 6}, {6, 7}, {7, 8}, {2, 9}, {9, 10}, {10, 11},
       {2, 12}, {12, 13}, {13, 14}})},
    {"box", extend_layout({},
      "top_left top_right bottom_right bottom_left", {{0, 1}, {1, 2}, {2, 3}, {3, 0}})},
  };
}
// clang-format on

}  // namespace

std::span<const NamedLayout> get_named_layouts() {
  static const std::vector<NamedLayout> layouts = make_named_layouts();
  return layouts;
}

Layout get_named_layout(std::string_view name) {
  const auto layouts = get_named_layouts();
  const auto entry = std::ranges::find(layouts, name, &NamedLayout::name);
  if (entry == layouts.end()) throw std::logic_error(fmt::format("no layout \"{}\"", name));
  return entry->layout;
}

const NamedLayout* find_default_layout(int64_t joint_count) {
  for (const NamedLayout& entry : get_named_layouts()) {
    if (entry.layout.size() == joint_count) return &entry;
  }
  return nullptr;
}

}  // namespace osgar::data
