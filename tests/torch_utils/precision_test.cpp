#include "torch_utils/precision.h"

#include <gtest/gtest.h>

namespace osgar::testing {
namespace {

// The guard changes only process-wide settings, so these tests require no GPU. Each has an outer
// guard that restores the settings for other tests.

TEST(CudaMathGuard, RestoresMediumMatmulPrecision) {
  const torch_utils::CudaMathGuard outer_guard(at::kCUDA, /*allow_tf32=*/false);
  at::Context& context = at::globalContext();
  context.setFloat32MatmulPrecision("medium");
  for (const bool allow_tf32 : {false, true}) {
    {
      const torch_utils::CudaMathGuard guard(at::kCUDA, allow_tf32);
      EXPECT_EQ(context.allowTF32CuBLAS(), allow_tf32);
      EXPECT_EQ(context.allowTF32CuDNN(at::Float32Op::CONV), allow_tf32);
    }
    EXPECT_TRUE(context.float32MatmulPrecision() == at::Float32MatmulPrecision::MEDIUM);
    EXPECT_TRUE(context.float32Precision(at::Float32Backend::MKLDNN, at::Float32Op::MATMUL) ==
                at::Float32Precision::BF16);
  }
}

TEST(CudaMathGuard, OverridesAndRestoresInheritedPrecision) {
  using enum at::Float32Precision;
  const torch_utils::CudaMathGuard outer_guard(at::kCUDA, /*allow_tf32=*/false);
  at::Context& context = at::globalContext();
  context.setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL, NONE);
  context.setFloat32Precision(at::Float32Backend::GENERIC, at::Float32Op::ALL, TF32);
  {
    const torch_utils::CudaMathGuard guard(at::kCUDA, /*allow_tf32=*/false);
    EXPECT_FALSE(context.allowTF32CuBLAS());
    EXPECT_FALSE(context.allowTF32CuDNN(at::Float32Op::CONV));
  }
  EXPECT_TRUE(context.allowTF32CuDNN(at::Float32Op::CONV));
  context.setFloat32Precision(at::Float32Backend::GENERIC, at::Float32Op::ALL, IEEE);
  EXPECT_TRUE(context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL) == IEEE);
}

}  // namespace
}  // namespace osgar::testing
