#include "data/actions.h"

#include <gmock/gmock.h>

namespace osgar::testing {
namespace {

using NameList = std::vector<std::string>;

/// Returns the `action_names` that mask_actions() removes from a clip with one person per action.
NameList find_masked_actions(const NameList& action_names, const NameList& unknown_classes) {
  data::Dataset dataset{.actions = action_names, .clips = {{}}};
  std::vector<data::Track>& people = dataset.clips[0].people;
  for (int i = 0; i < std::ssize(action_names); ++i) people.push_back({.action = i});
  const NameList reported_actions = data::mask_actions(dataset, unknown_classes);
  NameList masked_actions;
  for (size_t i = 0; i < action_names.size(); ++i) {
    if (people[i].action == -1) masked_actions.push_back(action_names[i]);
  }
  EXPECT_EQ(reported_actions, masked_actions);
  return masked_actions;
}

TEST(MaskActions, MasksActionsMatchingVolleyballClasses) {
  const NameList action_names = {"blocking", "digging", "falling",  "jumping", "moving",
                                 "setting",  "spiking", "standing", "waiting"};
  EXPECT_EQ(find_masked_actions(action_names, {"l_set", "r_set"}), NameList{"setting"});
  EXPECT_EQ(find_masked_actions(action_names, {"R-Spike"}), NameList{"spiking"});
  EXPECT_EQ(find_masked_actions(action_names, {"left pass"}), NameList{"digging"});
  EXPECT_EQ(find_masked_actions(action_names, {"l_winpoint", "r_winpoint"}), NameList{});
}

TEST(MaskActions, MasksMergedActionOfUnknownClass) {
  const NameList unknown_classes = {"walking", "queuing"};
  EXPECT_EQ(find_masked_actions({"crossing", "waiting", "queueing", "walking", "talking"},
                                unknown_classes),
            (NameList{"queueing", "walking"}));
  EXPECT_EQ(find_masked_actions({"moving", "waiting", "queueing", "talking"}, unknown_classes),
            (NameList{"moving", "queueing"}));
}

}  // namespace
}  // namespace osgar::testing
