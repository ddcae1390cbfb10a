#include "openset/methods/builtin.h"
#include "osgar/openset/probability.h"

namespace osgar::openset {
namespace {

using at::Tensor;

struct RplConfig {
  int64_t width = 0;
  double temperature = 1;
  double radius_loss_weight = 0.1;  // lambda
};

class Rpl : public Method {
 public:
  Rpl(const RplConfig& config, int64_t class_count)
      : config_(config),
        points_(register_parameter("points", 0.1 * at::randn({class_count, config.width}))),
        radius_(register_parameter("radius", at::zeros({}))) {}

  HeadOutput forward(const BackboneOutput& backbone_output) override {
    const Tensor distance = (backbone_output.scales.back().unsqueeze(1) - points_).square().mean(2);
    return {distance / config_.temperature};
  }

  std::vector<Loss> compute_losses(const BackboneOutput& /*backbone_output*/,
                                   const HeadOutput& head_output,
                                   const TrainingTarget& target) override {
    // Constraining the distance to the label's reciprocal point bounds the open space.
    const Tensor target_distance =
        head_output.logits.gather(1, target.labels.unsqueeze(1)) * config_.temperature;
    return {{"class", compute_cross_entropy(head_output.logits, target.labels)},
            {"radius", (target_distance - radius_).square().mean(), config_.radius_loss_weight}};
  }

  Tensor compute_score(const BackboneOutput& /*backbone_output*/,
                       const HeadOutput& head_output) override {
    return compute_msp_score(head_output.logits);
  }

 private:
  RplConfig config_;
  Tensor points_;  // the reciprocal points, [C, D]
  Tensor radius_;
};

}  // namespace

MethodSpec configure_rpl(ConfigSection& method, const BackboneSpec& backbone) {
  // At this temperature, the logits have the scale of a linear head whose weights are the points.
  RplConfig config{.width = backbone.width, .temperature = 2 / static_cast<double>(backbone.width)};
  method.read("temperature", config.temperature, make_closed_range(1e-4, 1e4));
  method.read("radius_loss_weight", config.radius_loss_weight, make_range_at_least(0));
  return [config](int64_t class_count) { return std::make_shared<Rpl>(config, class_count); };
}

}  // namespace osgar::openset
