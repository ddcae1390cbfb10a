#include "ops/conv.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Conv, MatchesReferenceAcrossShapes) {
  // The last shape needs more than one chunk of tiles.
  for (const auto& [frame_count, height, width] :
       {std::array{1, 1, 1}, {3, 4, 8}, {2, 7, 5}, {5, 23, 30}}) {
    SCOPED_TRACE(fmt::format("{} x {} x {}", frame_count, height, width));
    // With integer inputs and a half-integer bias, rounding cannot change the ReLU mask.
    const std::vector inputs = {at::randint(-2, 3, {frame_count, 64, height, width}, at::kFloat),
                                at::randint(-2, 3, {128, 64, 3, 3}, at::kFloat),
                                at::randint(-2, 3, {128}, at::kFloat) + 0.5,
                                at::randint(-9, 10, {frame_count, 128, height, width}, at::kFloat)};
    expect_matches_reference([](const auto& x) { return ops::conv_relu(x[0], x[1], x[2], x[3]); },
                             inputs);
    expect_matches_reference([](const auto& x) { return ops::conv_relu(x[0], x[1], x[2]); },
                             {inputs.begin(), inputs.end() - 1});
  }
}

}  // namespace

}  // namespace osgar::testing
