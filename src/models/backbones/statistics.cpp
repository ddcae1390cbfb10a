#include "batching/clip_statistics.h"
#include "models/builtin.h"
#include "osgar/models/layers/basic.h"

namespace osgar::models {
namespace {

using at::Tensor;

struct StatisticsConfig {
  int64_t width = 16;  // D
  bool is_count_only = false;
};

/// Whitens a clip's statistics, or its person count, and projects them to D dimensions. There
/// is no activation, so a linear head makes the network a linear classifier.
class Statistics : public Backbone {
 public:
  Statistics(const StatisticsConfig& config, const InputShape& /*shape*/)
      : is_count_only_(config.is_count_only),
        mean_(register_buffer("mean",
                              at::zeros({is_count_only_ ? 1 : batching::kClipStatisticCount}))),
        whitening_(register_buffer("whitening", at::eye(mean_.numel()))),
        projection_(register_module("projection", Linear(mean_.numel(), config.width))) {}

  /// The statistics are strongly correlated. Without whitening, Adam converges slowly.
  void fit(const batching::ClipTensors& clips) override {
    constexpr double kMinVariance = 1e-3;  // a statistic may be constant
    const Tensor inputs =
        batching::map_clips(clips, at::arange(clips.size()), get_input_function());
    const Tensor residuals = inputs - inputs.mean(0);
    const Tensor covariance = residuals.t().mm(residuals) / clips.size();
    const Tensor ridge = kMinVariance * at::eye(mean_.numel(), at::kDouble);
    mean_.copy_(inputs.mean(0));
    whitening_.copy_(at::linalg_cholesky(covariance + ridge).inverse());
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const Tensor residuals = get_input_function()(batch.clips) - mean_;
    // Autocast would round the operands of mm() to bfloat16.
    return {.scales = {projection_((residuals.unsqueeze(1) * whitening_).sum(2))}};
  }

 private:
  [[nodiscard]] batching::ClipFunction get_input_function() const {
    return is_count_only_ ? batching::count_people : batching::compute_clip_statistics;
  }

  bool is_count_only_;
  Tensor mean_;       // [W]
  Tensor whitening_;  // [W, W]
  Linear projection_;
};

}  // namespace

BackboneSpec configure_statistics(ConfigSection& model) {
  StatisticsConfig config;
  model.read("width", config.width, kWidthRange);
  model.read("count_only", config.is_count_only);
  return {.scales = {"group"},
          .width = config.width,
          .build = make_factory<Statistics>(config),
          .has_frames = false};
}

}  // namespace osgar::models
