#include "openset/methods/builtin.h"
#include "osgar/models/layers/basic.h"
#include "osgar/openset/probability.h"

namespace osgar::openset {
namespace {

class Softmax : public Method {
 public:
  Softmax(int64_t width, int64_t class_count, double dropout)
      : dropout_(register_module("dropout", models::Dropout(dropout))),
        classifier_(register_module("classifier", models::Linear(width, class_count))) {}

  HeadOutput forward(const BackboneOutput& backbone_output) override {
    return {classifier_(dropout_(backbone_output.scales.back()))};
  }

  std::vector<Loss> compute_losses(const BackboneOutput& /*backbone_output*/,
                                   const HeadOutput& head_output,
                                   const TrainingTarget& target) override {
    return {{"class", compute_cross_entropy(head_output.logits, target.labels)}};
  }

  at::Tensor compute_score(const BackboneOutput& /*backbone_output*/,
                           const HeadOutput& head_output) override {
    return compute_msp_score(head_output.logits);
  }

 private:
  models::Dropout dropout_;
  models::Linear classifier_;
};

}  // namespace

MethodSpec configure_softmax(ConfigSection& method, const BackboneSpec& backbone) {
  double dropout = 0;  // applied before the head
  method.read("dropout", dropout, kHalfOpenUnitRange);
  return [dropout, width = backbone.width](int64_t class_count) {
    return std::make_shared<Softmax>(width, class_count, dropout);
  };
}

}  // namespace osgar::openset
