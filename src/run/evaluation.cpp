#include "run/evaluation.h"

#include "base/file_io.h"
#include "base/output_guard.h"
#include "osgar/base/error.h"
#include "osgar/base/progress.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::run {
namespace {

void check_finite_score(double score) {
  if (std::isfinite(score)) return;
  throw_user_error(
      "score {} is not finite, but the network outputs are. The model file is corrupt.", score);
}

/// Returns what the score `own` is for the method of `config`, or an empty string for other scores.
std::string describe_score(const Config& config) {
  if (config.model.get_score_name() != "own") return "";
  static const std::map<std::string, std::string> kDescriptions = {
      {"ead", "fused evidential uncertainty"},
      {"dear", "evidential uncertainty"},
      {"softmax", "1 - maximum softmax probability"},
      {"rpl", "1 - maximum softmax probability"},
      {"bnn_svi", "mutual information"}};
  const std::string method_name = config.get_text("method.name");
  const auto entry = kDescriptions.find(method_name);
  return entry != kDescriptions.end() ? entry->second : "of the method " + method_name;
}

}  // namespace

std::vector<double> to_finite_scores(const at::Tensor& scores) {
  std::vector<double> values = torch_utils::to_vector<double>(scores);
  std::ranges::for_each(values, check_finite_score);
  return values;
}

inference::EnsembleOutputs infer_subset(const inference::Model& model, const Subset& subset) {
  auto outputs = inference::run_ensemble(model, subset.clips, make_progress_bars());
  const openset::NetworkOutputs mean_outputs = inference::average_outputs(outputs);
  at::Tensor is_finite = mean_outputs.score.isfinite() & mean_outputs.logits.isfinite().all(1);
  for (const at::Tensor& features : mean_outputs.features) is_finite &= features.isfinite().all(1);
  const at::Tensor invalid_indices = (~is_finite).nonzero();
  if (invalid_indices.numel() == 0) return outputs;
  throw_user_error(ErrorCode::kNonFiniteScore,
                   "clip {}: the score is not finite. If its keypoint coordinates are valid, "
                   "training diverged: lower train.learning_rate.",
                   subset.clip_ids[invalid_indices[0].item<int64_t>()]);
}

report::EvaluationResults evaluate_model(const inference::Model& model,
                                         const inference::EnsembleOutputs& outputs,
                                         const OpenSetData& data, const Config& config,
                                         const report::TrainingSummary& training) {
  const models::BackboneSpec& backbone_spec = model.spec.get_backbone();
  report::EvaluationResults results{
      .class_names = data.class_names,
      .known_class_count = static_cast<int>(data.shape.class_count),
      .video_names = data.video_names,
      .clip_ids = data.test.clip_ids,
      .score_name = model.spec.get_score_name(),
      .threshold = model.threshold,
      .calibration = model.calibration,
      .training_clip_count = data.train.clips.size(),
      .flags = {.uses_validation_set = config.split.evaluate_on != data::EvaluationSubset::kTest,
                .is_synthetic = data.is_synthetic || model.is_synthetic,
                .is_adapted = backbone_spec.is_adapted,
                .uses_action_labels =
                    backbone_spec.uses_action_labels && model.shape.action_count > 0},
      .score_description = describe_score(config),
      .training = training,
      .warnings = data.warnings,
      .data_notes = data.notes};
  const auto predictions =
      inference::predict_clips(model, outputs, inference::average_outputs(outputs));
  for (size_t i = 0; i < predictions.size(); ++i) {
    check_finite_score(predictions[i].score);
    results.clips.push_back({.video_index = static_cast<int>(data.test.video_indices[i]),
                             .label = static_cast<int>(data.test.labels[i]),
                             .is_known = data.test.labels[i] < data.shape.class_count,
                             .predicted_class = predictions[i].top_class,
                             .confidence = predictions[i].confidence,
                             .score = predictions[i].score,
                             .is_rejected = predictions[i].is_rejected});
  }
  results.summary = metrics::summarize_metrics(results.clips, results.known_class_count,
                                               static_cast<int>(data.class_names.size()));
  std::ranges::move(diagnose_results(results), std::back_inserter(results.warnings));
  return results;
}

void write_results(const std::filesystem::path& directory,
                   const report::EvaluationResults& results) {
  std::map<std::string, size_t> file_sizes;
  const auto write_result = [&](std::string_view name, const std::string& text) {
    write_file(directory / name, text);
    file_sizes.emplace(name, text.size());
  };
  write_result(outputs::kScoresFile, report::format_scores_csv(results));
  write_result(outputs::kResultsFile, report::format_results_text(results));
  write_file(directory / outputs::kMetricsFile, report::format_metrics_json(results, file_sizes));
}

}  // namespace osgar::run
