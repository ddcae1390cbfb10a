#include "run/data.h"

#include "support/networks.h"

namespace osgar::testing {
namespace {

TEST(OpenSetData, MasksActionLabelsThatNameAnUnknownClass) {
  const auto count_setting_labels = [](const std::string& unknown_classes) {
    const run::Config config =
        make_small_config({"data.slots=12", "split.unknown=" + unknown_classes});
    const std::vector<std::string> action_names = run::read_dataset(config).actions;
    const int64_t setting_index = std::ranges::find(action_names, "setting") - action_names.begin();
    const at::Tensor action_labels = run::load_open_set_data(config).train.clips.actions;
    return (action_labels == setting_index).sum().item<int64_t>();
  };
  EXPECT_GT(count_setting_labels("l_winpoint,r_winpoint"), 0);
  EXPECT_EQ(count_setting_labels("l_set"), 0);  // although r_set is a known class
}

}  // namespace
}  // namespace osgar::testing
