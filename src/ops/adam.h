#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "ops/losses.h"

namespace osgar::ops {

enum class WeightDecay : uint8_t { kCoupled, kDecoupled };  // Adam's L2 term, or AdamW's

struct AdamOptions {
  static constexpr double kBeta1 = 0.9;
  static constexpr double kBeta2 = 0.999;

  WeightDecay decay_mode = WeightDecay::kCoupled;
  double weight_decay = 1e-3;
  double epsilon = 1e-8;
  std::optional<double> clip_norm;  // limits the global gradient norm; unset: no clipping

  /// Returns the clipping factor for gradients whose global norm is `norm`.
  [[nodiscard]] at::Tensor compute_clip_scale(const at::Tensor& norm) const;
};

/// Scalars on the parameters' device, so that a CUDA graph reads new values in each replay.
struct StepScalars {
  at::Tensor learning_rate;  // float32
  at::Tensor seed;           // int64: seeds the random numbers of the CUDA kernels
};

/// Adam or AdamW. A step never synchronizes with the host, so a CUDA graph can capture it.
class Adam {
 public:
  using ComputeLosses = std::function<std::vector<WeightedLoss>()>;

  /// The CUDA back end moves `parameters` into one flat buffer. With `use_bfloat16`, it also keeps
  /// a bfloat16 copy, so from the first step on only this optimizer may modify them.
  static std::unique_ptr<Adam> create(std::vector<at::Tensor> parameters,
                                      const AdamOptions& options, bool use_bfloat16 = false);
  virtual ~Adam() = default;

  /// Runs the forward pass `compute_losses`, and updates each parameter that has a gradient.
  virtual void minimize(const ComputeLosses& compute_losses, const StepScalars& scalars) = 0;

  std::vector<at::Tensor> exp_avg;  // one per parameter
  std::vector<at::Tensor> exp_avg_sq;
  at::Tensor step_count;  // a float32 scalar

 protected:
  Adam(std::vector<at::Tensor> trained_parameters, const AdamOptions& adam_options);

  /// Returns the gradient of each parameter; undefined where autograd computes none.
  std::vector<at::Tensor> compute_gradients(const std::vector<WeightedLoss>& losses);

  std::vector<at::Tensor> parameters;
  AdamOptions options;

 private:
  std::map<std::pair<double, at::ScalarType>, at::Tensor> loss_weights_;  // as device scalars
};

}  // namespace osgar::ops
