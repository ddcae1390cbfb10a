#include "openset/methods/builtin.h"
#include "openset/methods/evidence.h"
#include "openset/scales.h"
#include "ops/evidence.h"
#include "ops/losses.h"
#include "osgar/models/layers/basic.h"
#include "torch_utils/concurrency.h"

namespace osgar::openset {
namespace {

using at::Tensor;
using models::Linear;
using models::Mlp;

enum class FusionMode : uint8_t { kAttention, kSum, kMax };  // Table 6

struct EvidenceScale {
  std::string name;
  size_t index;  // into BackboneOutput::scales
};

struct EadConfig {
  std::vector<EvidenceScale> scales;  // the scales with a head (Table 5); the group is last
  int64_t width = 0;
  FusionMode fusion_mode = FusionMode::kAttention;
  double gamma = 0;                // the initial value of gamma in eq. 12
  double class_loss_weight = 0.1;  // lambda_1, on L_Acc
  double scale_loss_weight = 0.5;  // lambda_2, on L_E1
  double fused_loss_weight = 1;    // lambda_3, on L_E2
};

/// Adds the attention-weighted evidence of the other scales to that of the group (eq. 11-12).
class AttentionFusionImpl : public torch::nn::Module {
 public:
  AttentionFusionImpl(int64_t class_count, double gamma)
      : f_(register_module("f", Linear(class_count, class_count))),
        g_(register_module("g", Linear(class_count, class_count))),
        h_(register_module("h", Linear(class_count, class_count))),
        gamma_(register_parameter("gamma", at::full({}, gamma))) {}

  std::vector<Tensor> forward(const std::vector<Tensor>& head_outputs) {
    return ops::fuse_evidence(head_outputs,
                              {f_->get_affine(), g_->get_affine(), h_->get_affine(), gamma_});
  }

 private:
  Linear f_;
  Linear g_;
  Linear h_;
  Tensor gamma_;
};
TORCH_MODULE(AttentionFusion);

class Ead : public Method {
 public:
  Ead(EadConfig config, int64_t class_count)
      : config_(std::move(config)),
        classifier_(register_module("classifier", Linear(config_.width, class_count))) {
    for (const EvidenceScale& scale : config_.scales)
      heads_.emplace_back(
          register_module(scale.name, Mlp(config_.width, config_.width, class_count)));
    if (config_.fusion_mode == FusionMode::kAttention)
      fusion_ = register_module("fusion", AttentionFusion(class_count, config_.gamma));
  }

  HeadOutput forward(const BackboneOutput& backbone_output) override {
    const std::vector<Tensor>& features = backbone_output.scales;
    std::vector<torch_utils::Task> tasks;
    for (size_t i = 0; i < heads_.size(); ++i)
      tasks.emplace_back(
          [&, i] { return std::vector{heads_[i](features[config_.scales[i].index])}; });
    tasks.emplace_back([&] { return std::vector{classifier_(features.back())}; });
    std::vector<Tensor> outputs = torch_utils::run_concurrently(features, tasks);
    HeadOutput head_output{outputs.back()};
    outputs.pop_back();
    const std::vector<Tensor> evidence = compute_evidence(outputs);
    for (size_t i = 0; i < heads_.size(); ++i)
      head_output.evidence[config_.scales[i].name] = evidence[i];
    head_output.evidence["fused"] = evidence.back();
    return head_output;
  }

  std::vector<Loss> compute_losses(const BackboneOutput& /*backbone_output*/,
                                   const HeadOutput& head_output,
                                   const TrainingTarget& target) override {
    std::vector<ops::ClassLossTerm> loss_inputs = {
        {ops::ClassLoss::kCrossEntropy, {head_output.logits}},  // eq. 18
        {ops::ClassLoss::kEvidential, {}}};                     // eq. 16
    for (const EvidenceScale& scale : config_.scales)
      loss_inputs[1].inputs.push_back(head_output.evidence.at(scale.name));
    const bool has_fused_loss = config_.fusion_mode != FusionMode::kMax;
    if (has_fused_loss)  // eq. 17
      loss_inputs.push_back({ops::ClassLoss::kEvidential, {head_output.evidence.at("fused")}});
    const std::vector<Tensor> losses = ops::compute_class_losses(loss_inputs, target.labels);
    std::vector<Loss> loss_terms = {{"class", losses[0], config_.class_loss_weight},
                                    {"scale", losses[1], config_.scale_loss_weight}};
    if (has_fused_loss) loss_terms.push_back({"fused", losses[2], config_.fused_loss_weight});
    return loss_terms;
  }

  Tensor compute_score(const BackboneOutput& /*backbone_output*/,
                       const HeadOutput& head_output) override {
    return compute_uncertainty(head_output.evidence.at("fused"));
  }

 private:
  /// Returns the evidence of each head (eq. 10), followed by the fused evidence.
  std::vector<Tensor> compute_evidence(const std::vector<Tensor>& head_outputs) {
    if (config_.fusion_mode == FusionMode::kAttention) return fusion_(head_outputs);
    const Tensor stacked = at::softplus(at::stack(head_outputs));  // [scales, B, C]
    std::vector<Tensor> evidence = stacked.unbind();
    // The largest uncertainty is that of the scale with the least evidence.
    evidence.push_back(
        config_.fusion_mode == FusionMode::kSum
            ? stacked.sum(0)
            : stacked.take_along_dim(stacked.sum(-1, true).argmin(0, true), 0).squeeze(0));
    return evidence;
  }

  EadConfig config_;
  Linear classifier_;
  std::vector<Mlp> heads_;
  AttentionFusion fusion_{nullptr};
};

}  // namespace

MethodSpec configure_ead(ConfigSection& method, const BackboneSpec& backbone) {
  if (backbone.scales.size() < 2) {
    method.throw_invalid_value(
        "name",
        "is ead, which requires 2 or more scales, but the model has 1. Choose another method.");
  }
  EadConfig config{.width = backbone.width};
  for (const size_t i : read_scale_indices(method, backbone))
    config.scales.push_back({backbone.scales[i], i});
  if (const auto& group_name = backbone.scales.back(); config.scales.back().name != group_name)
    method.throw_invalid_value("scales", "must include \"" + group_name + "\", the fusion target.");
  method.read_enum("fusion", config.fusion_mode, {"attention", "sum", "max"});
  method.read("gamma", config.gamma, make_closed_range(-1e3, 1e3));
  method.read("class_loss_weight", config.class_loss_weight, make_range_at_least(0));
  method.read("scale_loss_weight", config.scale_loss_weight, make_range_at_least(0));
  method.read("fused_loss_weight", config.fused_loss_weight, make_range_at_least(0));
  return [config](int64_t class_count) { return std::make_shared<Ead>(config, class_count); };
}

}  // namespace osgar::openset
