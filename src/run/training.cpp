#include "run/training.h"

#include "base/file_io.h"
#include "base/log.h"
#include "base/log_buffer.h"
#include "base/strings.h"
#include "osgar/base/error.h"
#include "run/calibration.h"
#include "run/evaluation.h"
#include "run/model_init.h"
#include "run/network_training.h"
#include "run/run_report.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

using inference::Model;

/// Replaces the untrained networks of `model` with those of the run in `sibling_directory`, and
/// copies its history. Returns false, with `model` unchanged, if the sibling's files are unusable.
bool copy_sibling_networks(Model& model, const fs::path& sibling_directory,
                           const std::optional<TrainedNetworks>& cached_networks,
                           const RunDirectory& run_directory, at::Device device) {
  try {
    const Model sibling =
        cached_networks ? cached_networks->model : load_run_model(sibling_directory, device);
    if (sibling.calibration_networks.size() != model.calibration_networks.size())
      throw_file_error(sibling_directory / outputs::kCalibrationFile, "is missing or incomplete.");
    for (const std::string_view name : {outputs::kHistoryFile, outputs::kEventsFile})
      write_file(run_directory.get_path() / name, read_file(sibling_directory / name));
    model.members = sibling.members;
    model.calibration_networks = sibling.calibration_networks;
  } catch (const UserError& error) {
    log::warn("{} The networks are trained again.", error.what());
    return false;
  }
  log::info("Reusing the networks of {}, which differs only in its score",
            sibling_directory.filename().string());
  return true;
}

/// Evaluates `model` and writes the report and, unless the run is finished, the result files.
report::EvaluationResults write_final_results(const Model& model, TrainedNetworks& networks,
                                              const Config& config, const OpenSetData& data,
                                              const RunDirectory& run_directory) {
  const report::TrainingSummary training =
      summarize_training(predict_training_clips(networks.training_outputs, data.train),
                         static_cast<int>(data.shape.class_count));
  if (networks.test_outputs.empty()) networks.test_outputs = infer_subset(model, data.test);
  report::EvaluationResults results =
      evaluate_model(model, networks.test_outputs, data, config, training);
  for (const Warning& warning : std::span(results.warnings).subspan(data.warnings.size())) {
    log::warn("{}", escape_control_characters(warning.message));
  }
  if (!run_directory.is_finished()) write_results(run_directory.get_path(), results);
  std::vector<openset::ScoreType> score_types;
  std::ranges::copy_if(openset::get_score_types(), std::back_inserter(score_types),
                       [](const openset::ScoreType& type) { return !type.requires_forward_pass; });
  ScoreComparison comparison{.cache = &networks.score_cache};
  comparison.add_model_score(results);
  comparison.add_other_scores(score_types, model, networks.training_outputs, networks.test_outputs,
                              data.train);
  write_run_report(run_directory.get_path(), run_directory, config, data, results, comparison);
  return results;
}

/// As run_training(). A null `datasets` avoids keeping the unsplit dataset in memory.
TrainResult complete_run(const TrainRequest& request, DatasetCache* datasets,
                         std::optional<TrainedNetworks>& networks) {
  const log::ScopedLogBuffer log_buffer;  // train.log opens only after the inputs are validated
  const RunDirectory run_directory(request.output_directory);
  const Config config = read_config(
      run_directory.apply_stored_defaults(load_settings(request.config_names, request.overrides)));
  run_directory.check_config(config);
  const RuntimeGuard runtime_guard(config.runtime);
  const at::Device device = runtime_guard.get_device();
  std::optional<OpenSetData> uncached_data;
  const OpenSetData& data = datasets != nullptr ? datasets->load_data(config)
                                                : uncached_data.emplace(load_open_set_data(config));
  if (!run_directory.is_started() && find_name(data.get_known_classes(), "unknown")) {
    throw_user_error(
        "a known class is named \"unknown\", so its predictions would be indistinguishable from "
        "rejections. Add it to split.unknown, or rename it.");
  }
  // The model is built first, so that every input error is detected before any file is written.
  const fs::path model_path = run_directory.get_model_path();
  const bool has_model = fs::exists(model_path);
  Model model = has_model ? load_run_model(model_path, device) : initialize_model(config, data);
  if (!has_model) check_validation_clips(model, config, data);

  const fs::path& run_path = run_directory.get_path();
  const DirectoryLock lock(run_path);
  run_directory.initialize_run(config, {data.compute_fingerprint(), data.clip_seconds});
  const log::ScopedLogFile log_file(run_path / "train.log");
  log_data_messages(data);
  if (run_directory.is_finished()) log::info("{} is already complete", run_path.string());
  TrainResult result{run_directory};
  if (!run_directory.is_finished() || !run_directory.has_complete_report()) {
    const bool reuses_networks =
        !has_model && !request.sibling_directory.empty() &&
        copy_sibling_networks(model, request.sibling_directory, networks, run_directory, device);
    if (!reuses_networks) networks.reset();
    if (!has_model && !reuses_networks) train_networks(model, config, data, run_directory, device);
    if (!networks) networks = {run_path, model, infer_training_subset(model, data.train)};
    if (!has_model) {
      calibrate_model(model, networks->training_outputs, data.train);
      save_calibration_networks(model, run_path);  // first, since the model file ends training
      inference::save_model(model, model_path);
    }
    result.results = write_final_results(model, *networks, config, data, run_directory);
  }
  for (int64_t i = 0; i < config.train.get_network_count(); ++i) {
    fs::remove(run_directory.get_checkpoint_path(i));
    fs::remove(run_directory.get_encoder_checkpoint_path(i));
  }
  return result;
}

}  // namespace

TrainResult run_training(const TrainRequest& request) {
  std::optional<TrainedNetworks> networks;
  return complete_run(request, nullptr, networks);
}

TrainResult run_training(const TrainRequest& request, TrainingCache& cache) {
  if (cache.networks && cache.networks->directory != request.sibling_directory)
    cache.networks.reset();
  return complete_run(request, &cache.datasets, cache.networks);
}

}  // namespace osgar::run
