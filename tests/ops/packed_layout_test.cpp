#include "osgar/ops/packed_layout.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(PackedLayout, MaxIgnoresAbsentMembersAndOptionallySplitsTiedGradient) {
  for (const bool split_tied_gradient : {false, true}) {
    const Tensor tokens = at::tensor({-2.F, -2.F, -5.F}).unsqueeze(1).requires_grad_();
    const ops::PackedLayout sets(at::tensor({1, 1, 0, 1}).view({2, 2}).to(at::kBool), tokens);
    const Tensor maxima = sets.max(tokens, split_tied_gradient);
    EXPECT_TRUE(maxima.flatten().equal(at::tensor({-2.F, -5.F})));
    maxima.sum().backward();
    EXPECT_TRUE(tokens.grad().flatten().equal(split_tied_gradient ? at::tensor({0.5F, 0.5F, 1.F})
                                                                  : at::tensor({1.F, 0.F, 1.F})));
  }
}

}  // namespace
}  // namespace osgar::testing
