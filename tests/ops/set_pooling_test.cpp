#include "ops/set_pooling.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

/// Returns an op that applies `pool_tokens` to the padded inputs {tokens, present}.
Op make_pooling_op(decltype(ops::pool_set_mean)* pool_tokens) {
  return [=](const std::vector<Tensor>& x) {
    const ops::PackedLayout sets(x[1], x[0]);
    return pool_tokens(sets.pack(x[0]), sets);
  };
}

TEST(SetMean, MatchesReferenceAcrossShapes) {
  for (const auto& [slot_count, frame_count, width] :
       {std::tuple(1, 1, 8), {5, 3, 7}, {40, 3, 72}}) {
    const std::vector inputs = {at::randn({3, slot_count, frame_count, width}),
                                make_ragged_mask(3, slot_count)};
    expect_matches_reference(make_pooling_op(ops::pool_set_mean), inputs);
    expect_bfloat16_matches_reference(make_pooling_op(ops::pool_set_mean), inputs);
  }
}

TEST(SetStatistics, MatchesReferenceWithTiedMaxima) {
  for (const auto& [slot_count, width] : {std::pair(1, 8), {5, 7}, {13, 136}}) {
    expect_matches_reference(
        make_pooling_op(ops::pool_set_statistics),
        {at::randint(-2, 3, {4, slot_count, width}, at::kFloat), make_ragged_mask(4, slot_count)});
  }
}

}  // namespace
}  // namespace osgar::testing
