#include "ops/cpu/autograd.h"
#include "ops/cpu/dropout_mask.h"
#include "ops/cpu/kernel.h"

namespace osgar::ops::cpu {
namespace {

Tensor apply_mask(const Tensor& x, double rate, int64_t mask_key) {
  constexpr int64_t kChunkSize = 8192;  // elements per row of the mask
  const DropoutMask mask(rate, mask_key);
  Tensor output = x.clone(at::MemoryFormat::Contiguous);
  auto* values = output.data_ptr<float>();
  const int64_t value_count = output.numel();
  at::parallel_for(0, (value_count + kChunkSize - 1) / kChunkSize, 4,
                   [&](int64_t begin, int64_t end) {
                     for (int64_t chunk = begin; chunk < end; ++chunk) {
                       mask.apply(chunk, values + chunk * kChunkSize,
                                  std::min(kChunkSize, value_count - chunk * kChunkSize));
                     }
                   });
  return output;
}

struct FusedDropout : torch::autograd::Function<FusedDropout> {
  static Tensor forward(AutogradContext* context, const Tensor& x, double rate) {
    const int64_t mask_key = DropoutMask::draw_key(rate);
    context->saved_data["rate"] = rate;
    context->saved_data["key"] = mask_key;
    return apply_mask(x, rate, mask_key);
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    auto& saved_data = context->saved_data;
    return {apply_mask(gradients[0], saved_data["rate"].toDouble(), saved_data["key"].toInt()),
            Tensor()};
  }
};

}  // namespace

Tensor dropout(const Tensor& x, double rate) { return FusedDropout::apply(x, rate); }

}  // namespace osgar::ops::cpu
