#include "ops/slot_mlp.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

/// Returns integers and a half-integer bias, so that rounding cannot change the ReLU mask.
std::vector<Tensor> make_slot_inputs(int64_t clip_count, int64_t width, int64_t total_slot_count) {
  return {at::randint(-2, 3, {clip_count, 6, 5, width}, at::kFloat),
          at::randint(-2, 3, {70, total_slot_count * width}, at::kFloat),
          at::full({70}, 0.5F),
          at::randn({8, 70}),
          at::randn({8}),
          make_ragged_mask(clip_count, 6)};
}

TEST(SlotMlp, MatchesReferenceAcrossShapes) {
  for (const auto& [clip_count, width] : {std::pair(1, 24), {3, 5}, {40, 24}}) {
    for (const int64_t group_count : {1, 3}) {
      std::vector<Tensor> inputs = make_slot_inputs(clip_count, width, 6);
      inputs.push_back(
          at::randint(group_count, {clip_count, 6}, at::kLong).masked_fill(~inputs[5], -1));
      const Op op = [&](const auto& x) {
        const ops::PackedLayout sets(x[5], x[0]);
        return ops::slot_mlp(
            {{sets.pack(x[0]), sets,
              group_count > 1 ? ops::Partition{x[6], group_count} : ops::Partition{}}},
            {x[1], x[2]}, {x[3], x[4]});
      };
      expect_matches_reference(op, inputs);
      if (clip_count == 1) expect_bfloat16_matches_reference(op, inputs);
    }
  }
}

TEST(SlotMlp, ConcatenatesTheSlotsOfSeveralInputs) {
  std::vector<Tensor> inputs = make_slot_inputs(3, 16, 8);
  inputs.push_back(at::randint(-2, 3, {6, 5, 16}, at::kFloat));
  expect_matches_reference(
      [](const auto& x) {
        const ops::PackedLayout person_layout(x[5], x[0]);
        return ops::slot_mlp(
            {{person_layout.pack(x[0]), person_layout}, {x[6], ops::PackedLayout(3, 2)}},
            {x[1], x[2]}, {x[3], x[4]});
      },
      inputs);
}

}  // namespace
}  // namespace osgar::testing
