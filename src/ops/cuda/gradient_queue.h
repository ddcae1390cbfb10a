#pragma once

#include "ops/cuda/launch.h"
#include "ops/cuda/parameter_buffers.h"

namespace osgar::ops::cuda {

/// Returns the job that sums the rows of the matrix `rows` into `output` [slices, width].
kernels::ColumnSum make_column_sum(const Tensor& rows, int64_t rows_per_slice, const Tensor& output,
                                   bool accumulate);

/// The small reductions into the flat gradient buffer, which a step launches together at its end:
/// launched separately, each would occupy only a fraction of the GPU.
class GradientQueue {
 public:
  explicit GradientQueue(const ParameterBuffers& buffers)
      : buffers_(buffers), states_(buffers.offsets.size() - 1) {}

  /// Returns the gradient of `view`, a contiguous view of a parameter, for the caller to overwrite
  /// before flush(). Only the first request for a parameter in a step gets it; later ones get an
  /// undefined tensor, and must use add_rows().
  Tensor acquire_gradient(const Tensor& view);

  /// Adds the column sums of `rows` [R, view.numel()] to the gradient of `view` in flush().
  void add_rows(const Tensor& rows, const Tensor& view);

  /// Launches `gemm_job` at the start of flush().
  void add_gemm_job(const kernels::SmallGemm& gemm_job) { gemm_jobs_.push_back(gemm_job); }

  /// Queues `job` in the column-sum launch at `round_index`.
  void add_job(const kernels::ColumnSum& job, size_t round_index = 0);

  /// Returns whether the parameter at `index` has received a gradient in this step.
  [[nodiscard]] bool has_gradient(size_t index) const {
    return states_[index].is_acquired || states_[index].sum_count > 0;
  }

  /// Launches all queued jobs on the current stream. Their operands must still be allocated.
  void flush() const;
  void end_step();

 private:
  struct GradientState {
    bool is_acquired = false;
    size_t sum_count = 0;
  };
  GradientState& get_state(const Tensor& view);

  const ParameterBuffers& buffers_;
  std::vector<GradientState> states_;
  std::vector<kernels::SmallGemm> gemm_jobs_;
  std::vector<std::vector<kernels::ColumnSum>> rounds_;  // no two jobs of a round share an output
};

}  // namespace osgar::ops::cuda
