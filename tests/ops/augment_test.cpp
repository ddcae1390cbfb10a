#include "ops/augment.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(AugmentOp, MatchesReferenceGivenTheSameDraws) {
  const ops::AugmentOptions all_transforms{
      .flip = 0.5, .shift = 0.1, .scale = 0.2, .stretch = 0.2, .trim = 0.15, .drop_person = 0.4};
  for (const ops::AugmentOptions& options : {ops::AugmentOptions{},
                                             {.flip = 1},
                                             {.scale = 0.2},
                                             {.stretch = 0.2, .trim = 0.15},
                                             {.drop_person = 0.9},
                                             all_transforms}) {
    for (const auto& [person_count, frame_count] : {std::pair(1, 1), {5, 6}, {35, 2}}) {
      const Tensor is_missing = (at::rand({4, person_count, frame_count, 7, 1}) < 0.2) |
                                ~make_ragged_mask(4, person_count).view({4, -1, 1, 1, 1});
      const Tensor keypoints =
          (300 * at::rand({4, person_count, frame_count, 7, 2})).masked_fill(is_missing, NAN);
      const Tensor draws = at::rand({ops::AugmentOffsets(options, 3, person_count).draw_count});
      const Op op = [&](const auto& x) {
        const ops::AugmentBatch batch = ops::augment({x[0].detach(), x[1].detach(), x[2], x[3]},
                                                     x[4], options, {x[5], x[6]}, x[7].detach());
        // The integer fields are scaled so that any difference exceeds the tolerance.
        return at::cat({batch.keypoints.nan_to_num(-1e3).flatten(1), batch.frame_size,
                        1e3 * batch.labels.unsqueeze(1), 1e2 * batch.actions},
                       1);
      };
      expect_matches_reference(
          op, {keypoints, 300 + 100 * at::rand({4, 2}), at::tensor({0L, 1L, 2L, 0L}),
               at::randint(9, {4, person_count}, at::kLong), at::tensor({3L, 1L, 2L}),
               at::arange(7).flip(0), at::tensor({1L, 0L, -1L}), draws});
    }
  }
}

TEST(AugmentOp, SamplesUniformShiftForEachClip) {
  for_each_backend([](at::Device device) {
    const Tensor zeros = at::zeros({400}, at::device(device).dtype(at::kLong));
    const Tensor zero = zeros.slice(0, 0, 1);
    const ops::AugmentBatch source_batch{at::zeros({1, 1, 1, 1, 2}, device),
                                         at::ones({1, 2}, device), zero, zero.view({1, 1})};
    const Tensor shifts =
        ops::augment(source_batch, zeros, {.shift = 1}, {zero, zero}).keypoints.flatten().cpu();
    EXPECT_LT((std::get<0>(shifts.sort()) - at::linspace(-1, 1, 800)).abs().max().item<double>(),
              0.13);
  });
}

}  // namespace
}  // namespace osgar::testing
