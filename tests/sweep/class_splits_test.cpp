#include "sweep/class_splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/yaml.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

using namespace sweep;

std::vector<ClassNames> make_single_class_groups(int count) {
  std::vector<ClassNames> groups;
  for (int i = 0; i < count; ++i) groups.push_back({fmt::format("c{}", i)});
  return groups;
}

TEST(ClassSplits, GroupsLeftAndRightClasses) {
  const ClassNames class_names = {"r_set",   "lift", "Left pass", "l-set", "right_pass",
                                  "r_spike", "set",  "left",      "right"};
  EXPECT_THAT(draw_class_splits({}, group_mirrored_classes(class_names)),
              ElementsAre(ClassNames{"Left pass", "right_pass"}, ClassNames{"l-set", "r_set"},
                          ClassNames{"r_spike"}, ClassNames{"left"}, ClassNames{"lift"},
                          ClassNames{"right"}, ClassNames{"set"}));
}

TEST(ClassSplits, DrawsAreDistinctAndLimitedToExistingSubsets) {
  const auto splits = draw_class_splits({{1, 2, 5, 6}, 10}, make_single_class_groups(6));
  EXPECT_EQ(std::set(splits.begin(), splits.end()).size(), splits.size());
  const auto count_splits = [&](size_t size) {
    return std::ranges::count(splits, size, &ClassNames::size);
  };
  EXPECT_THAT((std::array{count_splits(1), count_splits(2), count_splits(5), count_splits(6)}),
              ElementsAre(6, 10, 6, 1));
  EXPECT_EQ(draw_class_splits({{200}, 3}, make_single_class_groups(400)).size(), 3);
}

// Stored sweeps find their runs by these draws.
TEST(ClassSplits, DrawsAreStable) {
  std::vector<ClassNames> groups = make_single_class_groups(8);
  const auto splits = draw_class_splits({{2}, 3}, groups);
  EXPECT_THAT(splits,
              ElementsAre(ClassNames{"c1", "c4"}, ClassNames{"c1", "c6"}, ClassNames{"c3", "c4"}));
  std::ranges::reverse(groups);
  EXPECT_EQ(draw_class_splits({{2}, 3}, groups), splits);
  EXPECT_THAT(draw_class_splits({{1, 2}, 6}, groups), ::testing::IsSupersetOf(splits));
  EXPECT_NE(draw_class_splits({{2}, 3, 1}, groups), splits);
}

TEST(ClassSplits, ReportsInvalidSpecs) {
  const std::pair<std::string, std::string> cases[] = {
      {"splits: leave_two_out", "must be leave_one_out"},
      {"splits: [a, b]", "must be leave_one_out"},
      {"splits: {draws: 3}", "unknown_count must list"},
      {"splits: {unknown_count: 0}", "unknown_count"},
      {"splits: {unknown_count: 1, draws: 101}", "draws"},
      {"splits: {unknown_count: 1, draw: 3}", "Did you mean \"draws\""}};
  for (const auto& test_case : cases) {
    EXPECT_THAT(capture_user_error([&] { read_splits_spec(parse_yaml(test_case.first, "a")); }),
                HasSubstr(test_case.second));
  }
  EXPECT_TRUE(read_splits_spec(parse_yaml("splits: Leave-One-Out", "a")));
  EXPECT_FALSE(read_splits_spec(parse_yaml("splits: none", "a")));
}

}  // namespace
}  // namespace osgar::testing
