#include "ops/cpu/autograd.h"
#include "ops/cpu/matrix.h"

namespace osgar::ops::cpu {
namespace {

/// The matrices of a tensor [..., R, C]. A transposed tensor is viewed without a copy.
class MatrixBatch {
 public:
  explicit MatrixBatch(const Tensor& x)
      : is_transposed_(x.stride(-1) != 1), storage_((is_transposed_ ? x.mT() : x).contiguous()) {}

  MatrixView operator[](int64_t index) const {
    const int64_t row_count = storage_.size(-2);
    const MatrixView matrix =
        MatrixView::from_tensor(storage_).slice_rows(index * row_count, row_count);
    return is_transposed_ ? matrix.t() : matrix;
  }

 private:
  bool is_transposed_;
  Tensor storage_;
};

Tensor multiply_batches(const Tensor& left, const Tensor& right) {
  const MatrixBatch left_batch(left);
  const MatrixBatch right_batch(right);
  at::DimVector output_shape(left.sizes());
  const int64_t column_count = output_shape.back() = right.size(-1);
  Tensor y = at::empty(output_shape, left.options());
  auto* output = y.data_ptr<float>();
  const int64_t matrix_size = left.size(-2) * column_count;
  at::parallel_for(0, y.numel() / matrix_size, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      run_gemm(left_batch[i], right_batch[i], output + i * matrix_size, column_count);
  });
  return y;
}

struct FusedMatmul : torch::autograd::Function<FusedMatmul> {
  static Tensor forward(AutogradContext* context, const Tensor& left, const Tensor& right) {
    context->save_for_backward({left, right});
    return multiply_batches(left, right);
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    return {multiply_batches(gradients[0], saved[1].mT()),
            multiply_batches(saved[0].mT(), gradients[0])};
  }
};

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right) { return FusedMatmul::apply(left, right); }

}  // namespace osgar::ops::cpu
