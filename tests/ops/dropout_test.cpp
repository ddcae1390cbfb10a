#include "ops/dropout.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

TEST(Dropout, MasksOutputAndGradientAtConfiguredRate) {
  for_each_backend([](at::Device device) {
    const Tensor input = (at::rand({301, 200}, device) + 1).requires_grad_();
    const Tensor output = ops::dropout(input.t(), 0.25).t();
    output.sum().backward();
    const Tensor is_kept = output != 0;
    EXPECT_NEAR(is_kept.to(at::kDouble).mean().item<double>(), 0.75, 0.01);
    EXPECT_TRUE(is_close(output, input * is_kept / 0.75));
    EXPECT_TRUE(is_close(input.grad(), is_kept / 0.75));
  });
}

}  // namespace
}  // namespace osgar::testing
