#include "run/backend_check.h"

#include "emulator/emulator.h"
#include "ops/kernel_check.h"
#include "support/networks.h"

namespace osgar::testing {
namespace {

TEST(BackendCheck, FallsBackToReferenceOnlyOnMismatchOrLaunchError) {
  const run::Config config = make_small_config(
      {"model.feed_forward=32", "train.precision=bfloat16", "train.batch_size=4"});
  const openset::Network network = make_small_network(config);
  for (const EmulatedFault fault :
       {EmulatedFault::kNone, EmulatedFault::kWrongGradient, EmulatedFault::kLaunchError}) {
    const EmulatorGuard emulator_guard(fault);
    run::check_cuda_backend(config, get_small_data().shape, network, make_small_training_set());
    EXPECT_EQ(std::exchange(ops::get_dispatch_options().force_reference, false),
              fault != EmulatedFault::kNone);
  }
}

TEST(KernelCheck, ComparesEachResultAndSkipsNonFiniteReferenceValues) {
  const EmulatorGuard emulator_guard;
  const auto triggers_fallback = [](float reference_value, float kernel_value) {
    ops::check_kernels(at::kCPU, 0.05, [&] {
      const float value =
          ops::get_dispatch_options().force_reference ? reference_value : kernel_value;
      return ops::NamedTensors{{"a", at::ones({1})}, {"b", at::full({1}, value)}};
    });
    return std::exchange(ops::get_dispatch_options().force_reference, false);
  };
  EXPECT_FALSE(triggers_fallback(0.1, 0.104));
  EXPECT_TRUE(triggers_fallback(0.1, 0.11));
  EXPECT_TRUE(triggers_fallback(0.1, NAN));
  EXPECT_FALSE(triggers_fallback(NAN, 0));
}

}  // namespace
}  // namespace osgar::testing
