#include "ops/matmul.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Matmul, MatchesReferenceForBothMemoryLayouts) {
  for (const auto& [row_count, depth, column_count] :
       {std::tuple(1, 1, 1), {12, 9, 10}, {1, 70, 130}, {67, 1, 5}}) {
    expect_matches_reference(
        [](const auto& x) { return ops::matmul(x[0], x[1]); },
        {at::randn({2, 3, row_count, depth}), at::randn({2, 3, depth, column_count})});
    expect_matches_reference(
        [](const auto& x) { return ops::matmul(x[0].mT(), x[1].mT()); },
        {at::randn({5, depth, row_count}), at::randn({5, column_count, depth})});
  }
}

TEST(Gram, MatchesReference) {
  for (const int64_t width : {1, 37, 2560}) {
    expect_matches_reference([](const auto& x) { return ops::compute_gram_matrix(x[0]); },
                             {at::randn({3, 7, width})});
  }
}

}  // namespace
}  // namespace osgar::testing
