#include "openset/methods/builtin.h"
#include "openset/methods/debias.h"
#include "openset/methods/evidence.h"
#include "osgar/base/error.h"

namespace osgar::openset {
namespace {

using at::Tensor;

constexpr std::string_view kNoFramesMessage =
    "requires per-frame group features, but this model has none. Set method.debias=false, or "
    "choose another model.";

struct DearConfig {
  std::string scale_name;  // the name of the group scale
  int64_t width = 0;
  double dropout = 0;  // applied before each head
  double calibration_loss_weight = 1;
  double calibration_warmup = 0.3;  // the fraction of the epochs without the calibration loss
  bool use_debiasing = false;
  DebiasConfig debias;
};

/// Returns the evidential uncertainty calibration loss, which penalizes uncertain correct and
/// confident incorrect predictions. The weight anneals from the incorrect to the correct ones.
/// The loss is 0 until `target.progress` reaches `warmup`: an untrained backbone misclassifies most
/// clips, so the penalty would drive all evidence to 0, where its gradient vanishes.
Tensor compute_calibration_loss(const Tensor& evidence, const TrainingTarget& target,
                                double warmup) {
  constexpr double kInitialWeight = 0.01;
  constexpr double kEpsilon = 1e-10;
  const Tensor alpha = evidence + 1;
  const auto [confidence, predicted_labels] = (alpha / alpha.sum(1, true)).max(1);
  const Tensor uncertainty = compute_uncertainty(evidence).to(evidence.dtype());
  // The schedule uses tensor ops, because a CUDA graph would not replay a branch on the host.
  const Tensor remaining_fraction = ((1 - target.progress) / (1 - warmup)).clamp_max(1);
  const Tensor weight = (remaining_fraction * std::log(kInitialWeight)).exp();
  const Tensor correct_loss = -weight * confidence * (1 - uncertainty + kEpsilon).log();
  const Tensor incorrect_loss = -(1 - weight) * (1 - confidence) * (uncertainty + kEpsilon).log();
  return at::where(predicted_labels == target.labels, correct_loss, incorrect_loss).mean() *
         (target.progress >= warmup);
}

class Dear : public Method {
 public:
  Dear(DearConfig config, int64_t class_count)
      : config_(std::move(config)),
        dropout_(register_module("dropout", models::Dropout(config_.dropout))),
        classifier_(register_module("classifier", models::Linear(config_.width, class_count))) {
    if (!config_.use_debiasing) return;
    debias_ = register_module("debias",
                              Debias(config_.debias, config_.width, class_count, config_.dropout));
  }

  HeadOutput forward(const BackboneOutput& backbone_output) override {
    const Tensor logits = classifier_(dropout_(backbone_output.scales.back()));
    const Tensor evidence = compute_exp_evidence(logits);
    return {evidence.log1p(), {{config_.scale_name, evidence}}};  // softmax(log alpha) = alpha / S
  }

  std::vector<Loss> compute_losses(const BackboneOutput& backbone_output,
                                   const HeadOutput& head_output,
                                   const TrainingTarget& target) override {
    const Tensor& evidence = head_output.evidence.at(config_.scale_name);
    std::vector<Loss> losses = {
        {"evidence", compute_edl_loss(evidence, target.labels)},
        {"calibration", compute_calibration_loss(evidence, target, config_.calibration_warmup),
         config_.calibration_loss_weight}};
    if (!config_.use_debiasing) return losses;
    if (!backbone_output.frames.defined()) throw_user_error("method.debias {}", kNoFramesMessage);
    std::ranges::move(debias_(backbone_output.frames, target.labels), std::back_inserter(losses));
    return losses;
  }

  Tensor compute_score(const BackboneOutput& /*backbone_output*/,
                       const HeadOutput& head_output) override {
    return compute_uncertainty(head_output.evidence.at(config_.scale_name));
  }

 private:
  DearConfig config_;
  models::Dropout dropout_;
  models::Linear classifier_;
  Debias debias_{nullptr};
};

}  // namespace

MethodSpec configure_dear(ConfigSection& method, const BackboneSpec& backbone) {
  DearConfig config{.scale_name = backbone.scales.back(), .width = backbone.width};
  method.read("dropout", config.dropout, kHalfOpenUnitRange);
  method.read("calibration_loss_weight", config.calibration_loss_weight, make_range_at_least(0));
  method.read("calibration_warmup", config.calibration_warmup, kHalfOpenUnitRange);
  method.read("debias", config.use_debiasing);
  method.read("branch_loss_weight", config.debias.branch_loss_weight, make_range_at_least(0));
  method.read("hsic_loss_weight", config.debias.hsic_loss_weight, make_range_at_least(0));
  if (config.use_debiasing && !backbone.has_frames)
    method.throw_invalid_value("debias", kNoFramesMessage);
  return [config](int64_t class_count) { return std::make_shared<Dear>(config, class_count); };
}

}  // namespace osgar::openset
