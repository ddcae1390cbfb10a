#include <cmath>
#include <numbers>

#include "openset/methods/builtin.h"
#include "osgar/openset/probability.h"
#include "torch_utils/random.h"

namespace osgar::openset {
namespace {

using at::Tensor;

struct BnnConfig {
  int64_t width = 0;
  int64_t training_sample_count = 2;
  int64_t sample_count = 10;  // the number of weight samples in evaluation
  double kl_loss_weight = 1e-6;
};

/// Returns log(N(0, 1) / 2 + N(0, e^-12) / 2), without the Gaussian constant -log(2 pi) / 2.
Tensor compute_log_prior(const Tensor& weights) {
  constexpr double kNarrowLogStddev = -6;
  const Tensor wide_log_pdf = -0.5 * weights.square();
  const Tensor narrow_log_pdf = wide_log_pdf * std::exp(-2 * kNarrowLogStddev) - kNarrowLogStddev;
  return at::logaddexp(wide_log_pdf, narrow_log_pdf) - std::numbers::ln2;
}

class BnnSvi : public Method {
 public:
  BnnSvi(const BnnConfig& config, int64_t class_count)
      : config_(config),
        mean_(register_parameter("mean",
                                 at::empty({class_count, config.width + 1}).uniform_(-.2, .2))),
        rho_(register_parameter("rho", at::empty_like(mean_).uniform_(-5, -4))),
        noise_(register_buffer("noise", sample_noise(config.sample_count))) {}

  HeadOutput forward(const BackboneOutput& backbone_output) override {
    const Tensor noise = is_training() ? sample_noise(config_.training_sample_count) : noise_;
    const Tensor logits = compute_logits(backbone_output.scales.back(), noise);
    if (is_training()) return {logits.mean(0)};
    // The second term does not change the softmax. It restores the offset for the energy score.
    return {compute_log_mean_probability(logits) + logits.logsumexp(2, true).mean(0)};
  }

  std::vector<Loss> compute_losses(const BackboneOutput& /*backbone_output*/,
                                   const HeadOutput& head_output,
                                   const TrainingTarget& target) override {
    const Tensor noise = sample_noise(config_.training_sample_count);
    // This omits the same constant as compute_log_prior.
    const Tensor log_posterior = -0.5 * noise.square() - at::softplus(rho_).log();
    const Tensor log_ratio = log_posterior - compute_log_prior(compute_weights(noise));
    return {{"class", compute_cross_entropy(head_output.logits, target.labels)},
            {"kl", log_ratio.mean(0).sum(), config_.kl_loss_weight}};
  }

  Tensor compute_score(const BackboneOutput& backbone_output,
                       const HeadOutput& /*head_output*/) override {
    const Tensor features = backbone_output.scales.back().to(at::kDouble);
    return compute_mutual_information(compute_logits(features, noise_));
  }

 private:
  [[nodiscard]] Tensor sample_noise(int64_t sample_count) const {
    return at::randn({sample_count, mean_.size(0), mean_.size(1)},
                     torch_utils::get_generator(mean_.device()), mean_.options());
  }

  [[nodiscard]] Tensor compute_weights(const Tensor& noise) const {
    return mean_ + at::softplus(rho_) * noise;
  }

  /// Returns the logits of each weight sample, [samples, B, C]. features: [B, D]
  [[nodiscard]] Tensor compute_logits(const Tensor& features, const Tensor& noise) const {
    const Tensor weights = compute_weights(noise);
    return at::matmul(at::constant_pad_nd(features, {0, 1}, 1), weights.to(features.dtype()).mT());
  }

  BnnConfig config_;
  Tensor mean_;   // [C, D + 1]; the last column is the bias
  Tensor rho_;    // [C, D + 1]; its softplus is the standard deviation
  Tensor noise_;  // [samples, C, D + 1], identical for every clip and on every device
};

}  // namespace

MethodSpec configure_bnn_svi(ConfigSection& method, const BackboneSpec& backbone) {
  BnnConfig config{.width = backbone.width};
  method.read("training_draws", config.training_sample_count, make_closed_range(1, 100));
  method.read("draws", config.sample_count, make_closed_range(2, 1000));
  method.read("kl_loss_weight", config.kl_loss_weight, make_range_at_least(0));
  return [config](int64_t class_count) { return std::make_shared<BnnSvi>(config, class_count); };
}

}  // namespace osgar::openset
