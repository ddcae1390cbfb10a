#include "data/pose/assignment.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/hash.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

TEST(Assignment, MatchesBruteForceMinimumCost) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const size_t row_count = 1 + seed % 4;
    const size_t column_count = row_count + seed % 3;
    std::vector<double> costs(row_count * column_count);
    for (size_t i = 0; double& cost : costs) {
      cost = static_cast<double>(hash_combine(seed, i++) % 10);
    }
    const auto compute_cost = [&](const std::vector<size_t>& column_indices) {
      double total_cost = 0;
      for (size_t row = 0; row < row_count; ++row)
        total_cost += costs[row * column_count + column_indices[row]];
      return total_cost;
    };
    std::vector<size_t> permutation(column_count);
    std::iota(permutation.begin(), permutation.end(), 0);
    double min_cost = compute_cost(permutation);
    while (std::ranges::next_permutation(permutation).found) {
      min_cost = std::min(min_cost, compute_cost(permutation));
    }
    const auto assignment = data::solve_linear_assignment(costs, row_count, column_count);
    EXPECT_EQ(std::set(assignment.begin(), assignment.end()).size(), row_count);
    EXPECT_EQ(compute_cost(assignment), min_cost) << seed;
  }
}

}  // namespace
}  // namespace osgar::testing
