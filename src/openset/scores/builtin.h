#pragma once

#include "osgar/openset/score.h"

// In the definitions below, z are the logits and p = softmax(z).

namespace osgar::openset {

ScoreSpec configure_own(ConfigSection& section, const BackboneSpec& backbone);
ScoreSpec configure_max_softmax(ConfigSection& section, const BackboneSpec& backbone);
ScoreSpec configure_max_logit(ConfigSection& section, const BackboneSpec& backbone);
/// The score is -T log sum exp(z / T), where T is score.temperature.
ScoreSpec configure_energy(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the sum of (p (1 - p))^gamma over the score.classes most probable classes.
ScoreSpec configure_gen(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the squared Mahalanobis distance of the normalized features to the nearest class
/// mean, under one shared covariance with shrinkage.
ScoreSpec configure_mahalanobis(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the Mahalanobis score minus the distance to one Gaussian of all training clips.
ScoreSpec configure_relative_mahalanobis(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the squared distance of the normalized features to the k-th nearest training clip.
ScoreSpec configure_knn(ConfigSection& section, const BackboneSpec& backbone);
/// The score (virtual-logit matching) is the energy plus the norm of the group feature's residual
/// outside the principal subspace of the training clips, scaled to the magnitude of a logit.
ScoreSpec configure_vim(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the probability of an extra class. Each top logit transfers a fraction to it, given
/// by the Weibull CDF of the distance to that class's mean logits.
ScoreSpec configure_openmax(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the mutual information over forward passes in evaluation mode with dropout enabled.
/// Every clip uses the same seed.
ScoreSpec configure_mc_dropout(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the negated number of people. It does not use the network.
ScoreSpec configure_person_count(ConfigSection& section, const BackboneSpec& backbone);
/// The score is the squared Mahalanobis distance of batching::compute_clip_statistics() to one
/// Gaussian of all training clips. It does not use the network.
ScoreSpec configure_input_statistics(ConfigSection& section, const BackboneSpec& backbone);

}  // namespace osgar::openset
