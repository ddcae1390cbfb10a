#include "ops/losses.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(ClassLosses, MatchReferenceAcrossShapes) {
  for (const auto& [clip_count, class_count] : {std::pair(1, 2), {33, 6}, {300, 128}, {4, 129}}) {
    const Op op = [](const auto& x) {
      return at::stack(ops::compute_class_losses({{ops::ClassLoss::kCrossEntropy, {x[0]}},
                                                  {ops::ClassLoss::kEvidential, {x[1][0], x[1][1]}},
                                                  {ops::ClassLoss::kEvidential, {x[1][2]}}},
                                                 x[2]));
    };
    expect_matches_reference(
        op, {40 * at::randn({clip_count, class_count}), 9 * at::rand({3, clip_count, class_count}),
             at::randint(class_count, {clip_count}, at::kLong)});
  }
}

TEST(AccumulateMetrics, AddsEachTermTheWeightedSumAndTheAccuracy) {
  for_each_backend([](at::Device device) {
    const Tensor sums = at::ones({5}, at::device(device).dtype(at::kDouble));
    const Tensor logits =
        at::tensor({1.F, 2.F, 5.F, 4.F, 0.F, 3.F, 1.F, 0.F}).view({4, 2}).to(device);
    const auto make_term = [&](float value, double weight) {
      return ops::WeightedLoss{at::full({}, value, device), weight};
    };
    ops::accumulate_metrics(sums, {make_term(2, 0.5), make_term(7, 0), make_term(3, 2)}, logits,
                            at::tensor({1L, 0L, 0L, 0L}).to(device));
    EXPECT_TRUE(is_close(sums, at::tensor({9., 29., 13., 29., 4.})));
  });
}

}  // namespace
}  // namespace osgar::testing
