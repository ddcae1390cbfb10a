#include "run/score_comparison.h"

#include "openset/threshold.h"
#include "osgar/base/error.h"
#include "run/evaluation.h"

namespace osgar::run {

void ScoreComparison::add_model_score(const report::EvaluationResults& results) {
  rows.push_back({results.score_name, results.threshold});
  for (const metrics::EvaluatedClip& clip : results.clips) rows.back().scores.push_back(clip.score);
}

at::Tensor ScoreComparison::fit_score(const std::string& score_name, inference::Model& model,
                                      const TrainingOutputs& outputs, const Subset& subset) {
  at::Tensor scores = calibrate_model(model, outputs, subset);
  if (!keep_training_scores) return scores;
  const bool is_complete = scores.numel() == subset.clips.size();  // calibration may subsample
  training_scores[score_name] =
      is_complete ? scores : inference::average_scores(model, outputs.get_member_outputs());
  return scores;
}

void ScoreComparison::add_other_scores(std::span<const openset::ScoreType> score_types,
                                       inference::Model model,
                                       const TrainingOutputs& training_outputs,
                                       const inference::EnsembleOutputs& test_outputs,
                                       const Subset& subset) {
  constexpr int64_t kMaxPairwiseClipCount = 10'000;
  ScoreCache local_cache;
  ScoreCache& score_values = cache != nullptr ? *cache : local_cache;
  for (const openset::ScoreType& type : score_types) {
    const std::string score_name(type.name);
    if (score_name == model.spec.get_score_name()) continue;
    if (skip_pairwise_scores && type.is_pairwise && subset.clips.size() > kMaxPairwiseClipCount) {
      skipped_notes += fmt::format(
          "Skipped {0}: slow on over {1} training clips. `osgar eval --scores {0}` computes it.\n",
          score_name, kMaxPairwiseClipCount);
      continue;
    }
    ConfigSection empty_section(ConfigNode{});
    model.spec.score_spec = type.configure(empty_section, model.spec.get_backbone());
    try {
      if (!score_values.contains(score_name)) {
        const at::Tensor scores = fit_score(score_name, model, training_outputs, subset);
        ScoreValues fitted_values{to_finite_scores(scores)};
        fitted_values.test_scores =
            to_finite_scores(inference::average_scores(model, test_outputs));
        score_values.emplace(score_name, std::move(fitted_values));
      }
      const auto& [calibration_scores, test_scores] = score_values.at(score_name);
      rows.push_back({score_name,
                      openset::fit_threshold(calibration_scores, model.spec.acceptance_rate),
                      test_scores});
    } catch (const UserError& error) {
      skipped_notes += fmt::format("Skipped {}: {}\n", score_name, error.what());
    }
  }
}

}  // namespace osgar::run
