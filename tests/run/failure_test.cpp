#include "run/failure.h"

#include <ATen/ATen.h>

#include "support/files.h"

namespace osgar::testing {
namespace {

run::Failure capture_failure(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return run::describe_failure(error);
  }
  return {"no exception", /*is_internal=*/true};
}

TEST(DescribeFailure, ReportsAllocationFailuresAsUserErrors) {
  const std::pair<std::function<void()>, std::string> cases[] = {
      {[] { throw std::bad_alloc(); }, "out of memory"},
      {[] { at::empty({int64_t{1} << 58}); }, "out of memory"},
      {[] { C10_THROW_ERROR(OutOfMemoryError, "CUDA out of memory."); }, "out of GPU memory"},
      {[] { C10_THROW_ERROR(Error, "CUDA error: out of memory"); }, "out of GPU memory"},
      {[] { C10_THROW_ERROR(Error, "CUBLAS_STATUS_ALLOC_FAILED"); }, "out of GPU memory"}};
  for (const auto& [action, expected_cause] : cases) {
    const run::Failure failure = capture_failure(action);
    EXPECT_FALSE(failure.is_internal);
    EXPECT_THAT(failure.message, HasSubstr(expected_cause + ". Lower train.batch_size"));
  }
}

TEST(DescribeFailure, ReportsOtherLibTorchErrorsAsInternal) {
  const run::Failure failure = capture_failure([] { at::empty({-1}); });
  EXPECT_TRUE(failure.is_internal);
  EXPECT_THAT(failure.message, HasSubstr("negative dimension"));
}

}  // namespace
}  // namespace osgar::testing
