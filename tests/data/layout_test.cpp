#include "osgar/data/layout.h"

#include "config/yaml.h"
#include "data/named_layouts.h"
#include "support/files.h"

namespace osgar::data {
namespace {

using namespace osgar::testing;

Layout parse_layout(const std::string& yaml) {
  ConfigSection section(parse_yaml(yaml, "a.yaml"));
  return read_layout(section);
}

TEST(Layout, MirrorsLeftAndRight) {
  EXPECT_THAT(get_named_layout("coco17").get_mirror_indices(),
              ElementsAre(0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15));
  EXPECT_THAT(get_named_layout("box").get_mirror_indices(), ElementsAre(1, 0, 3, 2));
  const std::vector<std::string> class_names = {"r_set", "rally", "L-set", "r_spike"};
  EXPECT_EQ(find_mirror_index(class_names, 0), 2);
  EXPECT_EQ(find_mirror_index(class_names, 1), 1);
  EXPECT_EQ(find_mirror_index(class_names, 3), std::nullopt);
  const Layout camel_case_layout{
      .joints = {"LShoulder", "leftWrist", "LEG", "RShoulder", "rightWrist", "REG"}};
  EXPECT_THAT(camel_case_layout.get_mirror_indices(), ElementsAre(3, 4, 2, 0, 1, 5));
}

TEST(Layout, RoundTripsThroughConfigNode) {
  for (const auto& [name, layout] : get_named_layouts()) {
    ConfigNode config;
    config.set("layout", layout.to_config_node());
    EXPECT_EQ(parse_layout(config.to_yaml()), parse_layout("layout: " + name)) << name;
  }
}

TEST(Layout, NamedLayoutsHaveTheirJointCountAndBothSides) {
  for (const auto& [name, layout] : get_named_layouts()) {
    EXPECT_THAT(name == "box" ? "4" : name, HasSubstr(std::to_string(layout.size())));
    for (int j = 0; j < layout.size(); ++j)
      EXPECT_TRUE(find_mirror_index(layout.joints, j).has_value()) << name << " joint " << j;
  }
}

TEST(Layout, FindsDefaultByJointCount) {
  EXPECT_EQ(find_default_layout(17)->name, "coco17");
  EXPECT_EQ(find_default_layout(25)->name, "body25");
  EXPECT_EQ(find_default_layout(68)->name, "halpe68");
  EXPECT_EQ(find_default_layout(19), nullptr);
}

TEST(Layout, RejectsInvalidJointsAndBones) {
  EXPECT_THAT(capture_user_error([] { parse_layout("layout: {joints: [a, A]}"); }),
              HasSubstr("twice"));
  EXPECT_THAT(capture_user_error([] { parse_layout("layout: {joints: [a], bones: [[a, b]]}"); }),
              HasSubstr("layout.bones has \"b\", which is not a joint"));
}

}  // namespace
}  // namespace osgar::data
