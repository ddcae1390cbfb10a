#include "ops/cuda/parameter_gradients.h"

#include "ops/cuda/gemm.h"
#include "ops/cuda/step_context.h"

namespace osgar::ops::cuda {
namespace {

constexpr int kRowsPerSlice = 256;
constexpr int64_t kMaxRowsPerBlock = 1024;
// A queued GEMM's slices do not exist before flush(), so one column sum must reduce them all.
static_assert(kMaxSmallRowCount <= kRowsPerSlice * kMaxRowsPerBlock);

/// Returns the column sums of each `rows_per_slice` rows of the matrix `rows`, in float32.
Tensor sum_row_slices(const Tensor& rows, int64_t rows_per_slice) {
  Tensor sums = rows.new_empty(
      {kernels::ceil_div(rows.size(0), to_int(rows_per_slice)), rows.size(1)}, at::kFloat);
  launch_batches<kernels::ColumnSumBatch>(
      rows.device(),
      std::vector{make_column_sum(rows, rows_per_slice, sums, /*accumulate=*/false)});
  return sums;
}

}  // namespace

Tensor sum_rows_into_gradient(Tensor rows, const Tensor& parameter) {
  const auto reduce_to_block_limit = [&] {
    while (rows.size(0) > kMaxRowsPerBlock) rows = sum_row_slices(rows, kRowsPerSlice);
  };
  StepContext* context = StepContext::find_gradient_owner(parameter);
  if (context == nullptr) {
    reduce_to_block_limit();
    const bool is_reduced = rows.size(0) == 1 && rows.scalar_type() == at::kFloat;
    return (is_reduced ? rows : sum_row_slices(rows, rows.size(0))).view(parameter.sizes());
  }
  if (rows.size(0) > kMaxRowsPerBlock) context->streams.fork(rows, reduce_to_block_limit);
  context->streams.retain(rows);
  context->gradient_queue.add_rows(rows, parameter);
  return {};
}

Tensor compute_weight_gradient(const Tensor& grad, const Tensor& x, const Tensor& weight) {
  StepContext* context = StepContext::find_gradient_owner(weight);
  const bool is_small = uses_small_gemm(x, weight);
  const int64_t slice_count = is_small ? kernels::ceil_div(x.size(0), kRowsPerSlice) : 1;
  const Tensor grad_view = context != nullptr && slice_count == 1
                               ? context->gradient_queue.acquire_gradient(weight)
                               : Tensor();
  const Tensor output =
      grad_view.defined() ? grad_view : x.new_empty({slice_count, weight.numel()}, at::kFloat);
  if (is_small) {
    const kernels::SmallGemm gemm_job = make_small_gemm(grad.t(), x.t(), kRowsPerSlice, output);
    if (context == nullptr) {
      launch_call(x.device(), gemm_job);
    } else {
      context->streams.retain({grad, x});
      context->gradient_queue.add_gemm_job(gemm_job);
    }
  } else {
    const auto run_gemm = [&] { multiply_into_float32(grad.t(), x, output.view(weight.sizes())); };
    if (context == nullptr) {
      run_gemm();
    } else {
      context->streams.fork({grad, x}, run_gemm);
    }
  }
  return grad_view.defined() ? Tensor() : sum_rows_into_gradient(output, weight);
}

}  // namespace osgar::ops::cuda
