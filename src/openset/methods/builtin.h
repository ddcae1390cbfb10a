#pragma once

#include "osgar/openset/method.h"

namespace osgar::openset {

/// Configures OSGAR's Evidence Aware Decision (eq. 10-19), with the variants of Tables 5 to 7.
/// It requires a backbone with at least two scales.
MethodSpec configure_ead(ConfigSection& method, const BackboneSpec& backbone);
/// Configures a linear head with cross-entropy. The score is 1 - MSP (Hendrycks and Gimpel 2017).
MethodSpec configure_softmax(ConfigSection& method, const BackboneSpec& backbone);
/// Configures Reciprocal Point Learning (Chen et al. 2020) as its authors implement it. Each class
/// has a point that represents its complement. The logits are distances, and the score is 1 - MSP.
MethodSpec configure_rpl(ConfigSection& method, const BackboneSpec& backbone);
/// Configures a Bayesian last layer with stochastic variational inference, as in DEAR's baseline.
/// The score is the mutual information over weight samples, which are saved with the model.
MethodSpec configure_bnn_svi(ConfigSection& method, const BackboneSpec& backbone);
/// Configures Deep Evidential Action Recognition (Bao et al. 2021): evidence, a calibration loss,
/// and optional contrastive debiasing. The score is the Dirichlet uncertainty.
MethodSpec configure_dear(ConfigSection& method, const BackboneSpec& backbone);

}  // namespace osgar::openset
