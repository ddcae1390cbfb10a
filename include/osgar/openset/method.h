#pragma once

#include <torch/nn/module.h>

#include <map>

#include "osgar/models/backbone.h"

namespace osgar::openset {

using models::BackboneOutput;
using models::BackboneSpec;
using models::Loss;

struct HeadOutput {
  at::Tensor logits;  // [B, C]; their softmax is the class probability
  std::map<std::string, at::Tensor> evidence = {};  // each [B, C], by scale, and "fused"
};

struct TrainingTarget {
  at::Tensor labels;    // [B] int64
  at::Tensor progress;  // a scalar on the device: the fraction of the epochs that are completed
};

/// An open-set method: a head, its loss terms and its OOD score. It never runs under autocast.
class Method : public torch::nn::Module {
 public:
  virtual HeadOutput forward(const BackboneOutput& backbone_output) = 0;
  virtual std::vector<Loss> compute_losses(const BackboneOutput& backbone_output,
                                           const HeadOutput& head_output,
                                           const TrainingTarget& target) = 0;
  /// Returns the OOD score, [B] float64. A larger value indicates an unknown class.
  virtual at::Tensor compute_score(const BackboneOutput& backbone_output,
                                   const HeadOutput& head_output) = 0;
};

using MethodSpec = std::function<std::shared_ptr<Method>(int64_t class_count)>;

struct MethodType {
  std::string_view name;
  std::string_view description;
  /// Reads the method's config keys. Throws UserError if `backbone` is incompatible.
  MethodSpec (*configure)(ConfigSection& method, const BackboneSpec& backbone);
};

std::span<const MethodType> get_method_types();

}  // namespace osgar::openset
