#include "ops/kmeans.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Kmeans, MatchesReference) {
  for (const int64_t cluster_count : {1, 2, 5}) {
    const Tensor present = make_ragged_mask(60, 13);
    expect_matches_reference([&](const auto& x) { return ops::kmeans(x[0], x[1], cluster_count); },
                             {at::randn({60, 13, 7}) * present.unsqueeze(-1), present});
  }
}

TEST(Kmeans, SeparatesClustersAndLabelsAbsentPointsMinusOne) {
  const Tensor points = at::tensor({1.0F, 9.0F, 0.0F, 1.2F, 10.0F, 0.9F}).view({1, 6, 1});
  EXPECT_TRUE(at::equal(ops::kmeans(points, points.squeeze(-1) > 0, 2)[0],
                        at::tensor({1L, 0L, -1L, 1L, 0L, 1L})));
}

TEST(ClusterBySimilarity, MatchesReferenceAcrossShapes) {
  for (const auto& [slot_count, cluster_count] :
       {std::pair(1, 2), {2, 5}, {13, 1}, {13, 2}, {32, 5}, {33, 2}}) {
    SCOPED_TRACE(fmt::format("{} slots, {} clusters", slot_count, cluster_count));
    const Op op = [&](const auto& x) {
      const ops::PackedLayout sets(x[1], x[0]);
      return ops::cluster_by_similarity(sets.pack(x[0]), sets, cluster_count);
    };
    const std::vector inputs = {at::randn({4, slot_count, 3, 104}),
                                make_ragged_mask(4, slot_count)};
    expect_matches_reference(op, inputs);
    if (slot_count == 13) expect_bfloat16_matches_reference(op, inputs);
  }
}

}  // namespace
}  // namespace osgar::testing
