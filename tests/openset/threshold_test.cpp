#include "openset/threshold.h"

#include <gtest/gtest.h>

namespace osgar::testing {
namespace {

TEST(Threshold, IsOrderStatisticAtAcceptanceRate) {
  std::vector<double> scores(100);
  for (int i = 0; double& score : scores) score = 99 - i++;
  EXPECT_EQ(openset::fit_threshold(scores, 0.95), 95);
  EXPECT_EQ(openset::fit_threshold(scores, 0.29), 29);
  EXPECT_EQ(openset::fit_threshold(scores, 1), 99);
  EXPECT_EQ(openset::fit_threshold({4}, 0.95), 4);
}

}  // namespace
}  // namespace osgar::testing
