#include "osgar/openset/method.h"

#include "openset/methods/builtin.h"

namespace osgar::openset {

std::span<const MethodType> get_method_types() {
  static constexpr MethodType kMethodTypes[] = {
      {"ead", "Evidence Aware Decision: multi-scale evidence, fused by attention", configure_ead},
      {"softmax", "cross-entropy, with the MSP score", configure_softmax},
      {"rpl", "Reciprocal Point Learning: the logits are distances to class points", configure_rpl},
      {"bnn_svi", "a Bayesian last layer, with the mutual information score", configure_bnn_svi},
      {"dear", "evidential learning with calibration and optional debiasing", configure_dear},
  };
  return kMethodTypes;
}

}  // namespace osgar::openset
