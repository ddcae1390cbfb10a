#include "ops/cuda/gradient_queue.h"

namespace osgar::ops::cuda {

kernels::ColumnSum make_column_sum(const Tensor& rows, int64_t rows_per_slice, const Tensor& output,
                                   bool accumulate) {
  TORCH_INTERNAL_ASSERT(rows.size(1) == 1 || rows.stride(1) == 1);
  const bool is_vectorized =
      is_aligned(rows) && (rows.size(1) | rows.stride(0)) % kernels::kVectorSize == 0;
  return make_arguments<kernels::ColumnSum>(
      rows.const_data_ptr(), output, rows.size(0), rows_per_slice, rows.size(1), rows.stride(0),
      rows.scalar_type() == at::kBFloat16, is_vectorized, accumulate);
}

GradientQueue::GradientState& GradientQueue::get_state(const Tensor& view) {
  return states_.at(buffers_.find_parameter(view).value_or(states_.size()));
}

Tensor GradientQueue::acquire_gradient(const Tensor& view) {
  return std::exchange(get_state(view).is_acquired, true)
             ? Tensor()
             : ParameterBuffers::view_like(buffers_.grads, view);
}

void GradientQueue::add_rows(const Tensor& rows, const Tensor& view) {
  add_job(make_column_sum(rows, rows.size(0), ParameterBuffers::view_like(buffers_.grads, view),
                          /*accumulate=*/true),
          get_state(view).sum_count++);
}

void GradientQueue::add_job(const kernels::ColumnSum& job, size_t round_index) {
  if (round_index >= rounds_.size()) rounds_.resize(round_index + 1);
  rounds_[round_index].push_back(job);
}

void GradientQueue::flush() const {
  const at::Device device = buffers_.grads.device();
  launch_batches<kernels::SmallGemmBatch>(device, gemm_jobs_);
  for (const auto& jobs : rounds_) launch_batches<kernels::ColumnSumBatch>(device, jobs);
}

void GradientQueue::end_step() {
  std::ranges::fill(states_, GradientState{});
  gemm_jobs_.clear();
  rounds_.clear();
}

}  // namespace osgar::ops::cuda
