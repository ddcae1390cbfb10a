#include "run/reevaluation.h"

#include "base/file_io.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "config/overrides.h"
#include "osgar/base/error.h"
#include "run/checkpoint_model.h"
#include "run/evaluation.h"
#include "run/export.h"
#include "run/folds.h"
#include "run/leakage.h"
#include "run/migration.h"
#include "run/run_report.h"
#include "run/unknown_data_metrics.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

struct Evaluation {
  const EvalRequest& request;
  const RunDirectory& run_directory;
  const Config& config;
  inference::Model model;
  OpenSetData data;
  std::optional<int64_t> checkpoint_step = {};  // set if `model` is from checkpoints: uncalibrated
  std::vector<UnknownDataset> unknown_datasets = {};
  std::optional<TrainingOutputs> training_outputs = {};  // computed only if needed
  inference::EnsembleOutputs test_outputs = {};

  void check_data() const;
  EvalResult compute_results(std::span<const openset::ScoreType> score_types);
  [[nodiscard]] std::string make_directory_name() const;
  void write_outputs(EvalResult& result) const;
};

Evaluation load_evaluation(const EvalRequest& request, const RunDirectory& run_directory,
                           const Config& config, at::Device device) {
  const fs::path model_path = run_directory.get_model_path();
  // A training that finishes meanwhile writes the model, and then removes the checkpoints.
  try {
    if (!fs::exists(model_path)) {
      auto [model, data, step] = load_checkpoint_model(run_directory, config, device);
      if (!fs::exists(model_path))
        return {request, run_directory, config, std::move(model), std::move(data), step};
    }
  } catch (const UserError&) {
    if (!fs::exists(model_path)) throw;
  }
  inference::Model model = load_run_model(model_path, device);
  OpenSetData data = load_open_set_data(config, &model);
  return {request, run_directory, config, std::move(model), std::move(data)};
}

/// Returns the score types in `names` or, if it is empty, all but those that rerun an RGB network.
std::vector<openset::ScoreType> select_score_types(std::span<const std::string> names,
                                                   models::InputSpec input_spec) {
  std::vector<std::string> valid_names;
  std::vector<openset::ScoreType> selected_types;
  for (const openset::ScoreType& type : openset::get_score_types()) {
    valid_names.emplace_back(type.name);
    const bool is_slow = input_spec.uses_rgb() && type.requires_forward_pass;
    const bool is_selected = names.empty() ? !is_slow : find_name(names, type.name).has_value();
    if (is_selected) selected_types.push_back(type);
  }
  for (const std::string& name : names) {
    if (find_name(valid_names, name)) continue;
    throw_user_error(ErrorCode::kUnknownScore, "unknown score \"{}\". {}", name,
                     format_choices(name, valid_names));
  }
  return selected_types;
}

void Evaluation::check_data() const {
  check_no_leakage(model.provenance, data, run_directory.get_model_path());
  const auto is_new = [&](int64_t hash) { return !model.provenance.clip_hashes.contains(hash); };
  if (const auto new_clip_count = std::ranges::count_if(data.train.clip_id_hashes, is_new)) {
    log::warn(
        "the model was not trained on {} of these {} training clips; only refitted scores use them",
        new_clip_count, data.train.clips.size());
  }
}

EvalResult Evaluation::compute_results(std::span<const openset::ScoreType> score_types) {
  const bool has_new_score = checkpoint_step || config.model.config.find("score")->flatten() !=
                                                    model.spec.config.find("score")->flatten();
  const bool has_training_clips = data.train.clips.size() > 0;
  if (has_new_score && !has_training_clips) {
    throw_user_error("score {} requires training clips, but found 0. Use the run's dataset.",
                     config.model.get_score_name());
  }
  const std::string score_name = config.model.get_score_name();
  const bool has_other_scores = score_types.size() > 1 || score_types.front().name != score_name;
  ScoreComparison comparison{.keep_training_scores = request.export_outputs,
                             .skip_pairwise_scores = request.score_names.empty()};
  inference::Model refitted_model = model;
  if (has_training_clips && (has_new_score || has_other_scores || request.export_outputs)) {
    assign_holdout_folds(refitted_model, data.train);  // scores may be fitted on new clips
    training_outputs = infer_training_subset(refitted_model, data.train);
    if (has_new_score || request.export_outputs) {
      refitted_model.spec = config.model;
      comparison.fit_score(score_name, refitted_model, *training_outputs, data.train);
    }
    if (has_new_score) model = refitted_model;
  }

  test_outputs = infer_subset(model, data.test);
  const report::TrainingSummary training =
      checkpoint_step && training_outputs
          ? summarize_training(predict_training_clips(*training_outputs, data.train),
                               static_cast<int>(model.class_names.size()))
          : run_directory.read_training_summary(model.class_names.size());
  report::EvaluationResults results;
  try {
    results = evaluate_model(model, test_outputs, data, config, training);
  } catch (const UserError& error) {  // the stored state of a score is validated on first use
    throw_user_error(error.get_code(), "{}: {}", run_directory.get_model_path().string(),
                     error.what());
  }
  comparison.add_model_score(results);
  if (training_outputs) {
    comparison.add_other_scores(score_types, refitted_model, *training_outputs, test_outputs,
                                data.train);
  } else if (has_other_scores) {
    comparison.skipped_notes = "Skipped the other scores: this dataset has no training clips.\n";
  }
  for (const UnknownDataset& dataset : unknown_datasets) {
    const inference::EnsembleOutputs outputs = infer_subset(model, dataset.subset);
    ScoreComparison unknown_scores{.skip_pairwise_scores = comparison.skip_pairwise_scores};
    unknown_scores.rows.push_back(
        {score_name, model.threshold, to_finite_scores(inference::average_scores(model, outputs))});
    // Fitting is deterministic, so these scores have the same state as those of `comparison`.
    if (training_outputs)
      unknown_scores.add_other_scores(score_types, refitted_model, *training_outputs, outputs,
                                      data.train);
    results.unknown_datasets.push_back(
        measure_unknown_dataset(dataset, unknown_scores.rows, results, comparison.rows));
  }
  return {.results = std::move(results), .comparison = std::move(comparison)};
}

/// Returns a name that differs between evaluations of different scores, data or checkpoints.
std::string Evaluation::make_directory_name() const {
  const uint64_t score_hash = hash_combine(0, config.model.config.find("score")->to_yaml());
  uint64_t hash = hash_combine(score_hash, data.compute_fingerprint());
  for (const UnknownDataset& dataset : unknown_datasets)
    hash = hash_combine(hash, std::as_bytes(std::span(dataset.subset.fingerprints)));
  const std::string prefix = checkpoint_step ? fmt::format("step{}-", *checkpoint_step) : "";
  return fmt::format("{}{}-{:06x}", prefix, config.model.get_score_name(), hash % 0x1000000);
}

/// Chooses `result.output_directory` and writes all files into it.
void Evaluation::write_outputs(EvalResult& result) const {
  auto& [directory, results, comparison] = result;
  const std::string directory_name = make_directory_name();
  directory = request.output_directory;
  if (directory.empty()) directory = run_directory.get_path() / "eval" / directory_name;
  const DirectoryLock lock(directory);
  const uint64_t model_hash = checkpoint_step ? hash_combine(0, config.resolved_settings.to_yaml())
                                              : hash_file(run_directory.get_model_path());
  const uint64_t hash = hash_combine(model_hash, directory_name);
  const std::string header = fmt::format("{}{:016x}\n", outputs::kEvalConfigMarker, hash);
  // Exports and a model from a different evaluation are stale: they are removed or replaced.
  if (read_byte_range(directory / outputs::kEvalConfigFile, 0, std::ssize(header)) != header) {
    fs::remove(directory / outputs::kTrainExportFile);
    fs::remove(directory / outputs::kTestExportFile);
  }
  write_file(directory / outputs::kEvalConfigFile,
             header + config.resolved_settings.to_yaml() + "\n");
  const fs::path model_path = directory / outputs::kModelFile;
  if (parse_overrides(request.overrides).find("score") != nullptr || fs::exists(model_path)) {
    inference::save_model(model, model_path);
  }
  write_results(directory, results);
  write_run_report(directory, run_directory, config, data, results, comparison);
  write_file(directory / outputs::kScoreTableFile,
             report::format_score_table_csv(results, comparison.rows));
  if (!request.export_outputs) return;
  if (training_outputs) {
    export_subset(directory / outputs::kTrainExportFile, model,
                  training_outputs->get_member_outputs(), comparison.training_scores, data.train,
                  data, make_fold_tensors(*training_outputs, model.spec.get_backbone().scales));
  }
  torch_utils::StateDict scores;
  for (const report::ScoreRow& row : comparison.rows) scores[row.name] = at::tensor(row.scores);
  export_subset(directory / outputs::kTestExportFile, model, test_outputs, scores, data.test, data);
}

}  // namespace

Config read_eval_config(const RunDirectory& run_directory, std::span<const std::string> arguments) {
  const ConfigNode overrides = parse_overrides(arguments);
  for (const char* key : {"recipe", "seed", "features", "model", "method", "train", "augment",
                          "data.slots", "data.image_size"}) {
    if (overrides.find(key) == nullptr) continue;
    ConfigSection(overrides).throw_invalid_value(
        key, "was fixed by training. Override only data, split, score, device or threads.");
  }
  ConfigNode settings = run_directory.read_settings();
  ConfigNode default_accept{.kind = ConfigNode::Kind::kNull};
  if (const auto* stored_accept = settings.find("score.accept")) default_accept = *stored_accept;
  // A different format or score has different keys, so the stored ones are dropped.
  const ConfigNode* format_node = overrides.find("data.format");
  const std::string stored_format = normalize_name(settings.at("data.format").text);
  if (format_node != nullptr && normalize_name(format_node->text) != stored_format) {
    for (const ConfigNode& child : std::vector(settings.at("data").children)) {
      if (child.key != "frames") settings.erase("data." + child.key);
    }
  }
  if (overrides.find("data.path") != nullptr) remove_migrated_data_keys(settings);
  settings.merge(overrides);
  if (settings.find("score.accept") == nullptr) settings.set("score.accept", default_accept);
  // The device used for training may not exist on this machine.
  if (overrides.find("device") == nullptr && settings.at("device").text != "cpu") {
    settings.erase("device");
  }
  return read_config(settings);
}

EvalResult reevaluate_run(const EvalRequest& request) {
  const RunDirectory run_directory(request.run_directory);
  const Config config = read_eval_config(run_directory, request.overrides);
  const auto score_types =
      select_score_types(request.score_names, config.model.get_backbone().input_spec);
  const std::vector<UnknownDataConfig> unknown_configs =
      read_unknown_data_configs(request.unknown_data);
  const fs::path& output_directory = request.output_directory;
  if (!output_directory.empty()) check_output_path(output_directory, OutputKind::kEvaluation);
  const RuntimeGuard runtime_guard(config.runtime);
  Evaluation evaluation =
      load_evaluation(request, run_directory, config, runtime_guard.get_device());
  for (const UnknownDataConfig& unknown_config : unknown_configs) {
    evaluation.unknown_datasets.push_back(
        load_unknown_dataset(unknown_config, evaluation.model, evaluation.data));
  }
  log_data_messages(evaluation.data);
  evaluation.check_data();
  EvalResult result = evaluation.compute_results(score_types);
  evaluation.write_outputs(result);
  return result;
}

}  // namespace osgar::run
