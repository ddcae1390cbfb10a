#include "osgar/openset/score.h"

#include "openset/scores/builtin.h"

namespace osgar::openset {

std::span<const ScoreType> get_score_types() {
  static constexpr ScoreType kScoreTypes[] = {
      {"own", "the method's OOD score; for ead, the uncertainty of eq. 14", configure_own},
      {"max_softmax", "1 - MSP, the maximum softmax probability", configure_max_softmax},
      {"max_logit", "the negative maximum logit", configure_max_logit},
      {"energy", "the negative log-sum-exp of the logits", configure_energy},
      {"gen", "the generalized entropy of the class probabilities", configure_gen},
      {"mahalanobis", "the Mahalanobis distance to the nearest class mean", configure_mahalanobis},
      {"relative_mahalanobis", "mahalanobis, minus the distance to the mean of all training clips",
       configure_relative_mahalanobis},
      {"knn", "the distance to the k-th nearest training clip", configure_knn,
       /*requires_forward_pass=*/false, /*is_pairwise=*/true},
      {"vim", "energy, plus the feature residual outside the principal subspace", configure_vim},
      {"openmax", "the probability of an extra class, from Weibull fits", configure_openmax},
      {"mc_dropout", "the mutual information over forward passes with dropout",
       configure_mc_dropout, /*requires_forward_pass=*/true},
      {"person_count", "trivial baseline: the negated number of people", configure_person_count,
       /*requires_forward_pass=*/true},
      {"input_statistics", "trivial baseline: the Mahalanobis distance of keypoint statistics",
       configure_input_statistics, /*requires_forward_pass=*/true},
  };
  return kScoreTypes;
}

}  // namespace osgar::openset
