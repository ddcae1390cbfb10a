#include "run/diagnostics.h"

#include "support/files.h"

namespace osgar::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Returns 20 predictions per class, of which correct_counts[label] are correct.
std::vector<run::LabeledPrediction> make_labeled_predictions(const std::vector<int>& correct_counts,
                                                             double cross_entropy = 0.1) {
  const auto class_count = static_cast<int>(correct_counts.size());
  std::vector<run::LabeledPrediction> predictions;
  for (int label = 0; label < class_count; ++label) {
    for (int i = 0; i < 20; ++i) {
      const int other_class = (label + 1) % class_count;
      predictions.push_back(
          {label, i < correct_counts[label] ? label : other_class, cross_entropy});
    }
  }
  return predictions;
}

class Diagnostics : public ::testing::Test {
 protected:
  Diagnostics() {
    for (int i = 0; i < 12; ++i) {
      results.clips.push_back({.label = i % 3, .predicted_class = i % 3, .score = 1.0 + i});
    }
  }

  std::vector<std::string> get_codes() {
    results.training = run::summarize_training(predictions, results.known_class_count);
    std::vector<std::string> codes;
    for (const Warning& warning : run::diagnose_results(results)) codes.push_back(warning.code);
    return codes;
  }

  run::TrainingPredictions predictions{
      .fitted = {make_labeled_predictions({20, 20, 19}), make_labeled_predictions({20, 18, 19})},
      .held_out = make_labeled_predictions({18, 15, 12})};
  report::EvaluationResults results{
      .class_names = {"a", "b", "c"}, .known_class_count = 3, .calibration = {60, 6, false}};
};

TEST_F(Diagnostics, HealthyRunHasNoWarning) {
  EXPECT_THAT(get_codes(), IsEmpty());
  EXPECT_EQ(results.training.fitted.compute_accuracy(), 0.95);
  EXPECT_EQ(results.training.held_out.compute_accuracy(), 0.75);
  EXPECT_EQ(results.training.held_out.compute_accuracy(2), 0.6);
}

TEST_F(Diagnostics, OneUnderfitNetworkIsReported) {
  predictions.fitted[0] = make_labeled_predictions({14, 14, 13});
  EXPECT_THAT(get_codes(), ElementsAre("underfitting"));
}

TEST_F(Diagnostics, DetectsCollapse) {
  for (auto& prediction : predictions.fitted[1]) prediction = {prediction.label, 0, 100};
  for (metrics::EvaluatedClip& clip : results.clips) clip.score = 0;
  EXPECT_THAT(get_codes(), ElementsAre("collapsed_predictions", "collapsed_scores", "diverged_loss",
                                       "underfitting"));
}

TEST_F(Diagnostics, OnePredictedClassIsCollapseOnlyIfLabelsDiffer) {
  for (metrics::EvaluatedClip& clip : results.clips) clip.predicted_class = 1;
  EXPECT_THAT(get_codes(), ElementsAre("collapsed_predictions"));
  for (metrics::EvaluatedClip& clip : results.clips) clip.label = 1;
  EXPECT_THAT(get_codes(), IsEmpty());
}

TEST_F(Diagnostics, DetectsLowHeldOutAccuracy) {
  predictions.held_out = make_labeled_predictions({9, 9, 9});
  EXPECT_THAT(get_codes(), ElementsAre("low_held_out_accuracy"));
  predictions.held_out = make_labeled_predictions({20, 20, 4});
  EXPECT_THAT(get_codes(), ElementsAre("low_class_accuracy"));
  EXPECT_THAT(run::diagnose_results(results)[0].message, HasSubstr("\"c\" (20.0%)"));
}

TEST_F(Diagnostics, DetectsUnreliableThreshold) {
  results.calibration.is_insufficient = true;
  EXPECT_THAT(get_codes(), ElementsAre("insufficient_calibration"));
  results.calibration = {};
  EXPECT_THAT(get_codes(), ElementsAre("threshold_on_training_clips"));
}

TEST_F(Diagnostics, AcceptsRunWithoutTrainingSummary) {
  EXPECT_THAT(run::diagnose_results(results), IsEmpty());
}

}  // namespace
}  // namespace osgar::testing
