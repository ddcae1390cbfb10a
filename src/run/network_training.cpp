#include "run/network_training.h"

#include "base/hash.h"
#include "base/log.h"
#include "openset/folds.h"
#include "osgar/base/error.h"
#include "run/backend_check.h"
#include "run/folds.h"
#include "run/model_init.h"
#include "train/fit.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

using inference::Model;

/// Logs the labels that a horizontal flip swaps, which are inferred from `class_names`.
void log_flip_label_pairs(std::span<const std::string> class_names) {
  std::vector<std::string> label_pairs;
  for (int i = 0; i < std::ssize(class_names); ++i) {
    const int mirror_index = data::find_mirror_index(class_names, i).value_or(i);
    if (mirror_index > i)
      label_pairs.push_back(fmt::format("{} and {}", class_names[i], class_names[mirror_index]));
  }
  if (label_pairs.empty()) return log::info("No left/right class pairs; a flip keeps each label");
  log::info("A flip swaps {}", fmt::join(label_pairs, "; "));
}

void log_training_summary(const Model& model, const Config& config, const OpenSetData& data,
                          at::Device device) {
  log::info(
      "Training {} with {} ({:.2f} M parameters) on {}: {} {}clips of {} classes, up to {} people "
      "each",
      config.get_text("model.name"), config.get_text("method.name"),
      static_cast<double>(model.members.front().network->count_parameters()) / 1e6,
      device.is_cpu() ? fmt::format("{} CPU threads", at::get_num_threads()) : device.str(),
      data.train.clips.size(), data.is_synthetic ? "synthetic " : "", data.shape.class_count,
      data.shape.max_person_count);
  if (config.train.augment_config.flip > 0) log_flip_label_pairs(model.class_names);
}

/// Runs `job` for an RGB network, after fine-tuning its image encoder if `job.config` requests it.
void run_training_stages(train::TrainingJob job, const fs::path& encoder_checkpoint_path,
                         const train::FitOptions& options) {
  const auto report_history = job.on_checkpoint;
  if (job.config.encoder_stage.epoch_count > 0) {
    log::info("Stage 1 of 2: fine-tuning the image encoder on one frame per clip");
    train::TrainingJob encoder_job = job;
    encoder_job.config = job.config.make_encoder_stage_config();
    encoder_job.seed = hash_combine(job.seed, "trunk");
    encoder_job.checkpoint_path = encoder_checkpoint_path;
    encoder_job.on_checkpoint = [&](const train::History& history) {
      report_history(train::concatenate_stages(history, {}));
    };
    job.network->backbone->set_stage(models::Stage::kEncoderFinetune);
    const train::History encoder_history = train::fit_networks({encoder_job}, options)[0];
    job.on_checkpoint = [&, encoder_history](const train::History& history) {
      report_history(train::concatenate_stages(encoder_history, history));
    };
    log::info("Stage 2 of 2: training with the relation module");
    job.network->backbone->set_stage(models::Stage::kFullModel);
  }
  train::fit_networks({job}, options);
}

/// Returns the clips on which `member` is validated during training, which are never test clips.
std::optional<batching::ClipTensors> select_validation_clips(
    const inference::EnsembleMember& member, const Config& config, const OpenSetData& data) {
  if (config.train.validation_interval == 0) return std::nullopt;
  const bool uses_fold = config.split.evaluate_on == data::EvaluationSubset::kTest;
  const at::Tensor indices = openset::get_true_indices(
      uses_fold ? make_holdout_mask(member, data.train) : data.test.clips.labels.ge(0));
  if (indices.numel() == 0) return std::nullopt;
  return (uses_fold ? data.train : data.test).clips.select(indices);
}

bool has_validation_clips(std::span<const inference::EnsembleMember> networks, const Config& config,
                          const OpenSetData& data) {
  return std::ranges::any_of(networks, [&](const inference::EnsembleMember& member) {
    return select_validation_clips(member, config, data).has_value();
  });
}

/// Trains groups of one run's networks. A network's index selects its seed and its checkpoint.
struct NetworkTrainer {
  const Config& config;
  const OpenSetData& data;
  const RunDirectory& run_directory;
  at::Device device;
  /// One per member, followed by one per calibration network if only those can be validated.
  std::vector<train::History>& histories;
  train::TrainingSet training_set{data.train.clips.to(device), data.shape.layout,
                                  data.get_known_classes()};

  /// Moves `networks` to the device, fits their feature statistics, and returns their jobs.
  [[nodiscard]] std::vector<train::TrainingJob> prepare_jobs(
      std::span<const inference::EnsembleMember> networks, size_t first_index) const {
    std::vector<train::TrainingJob> jobs;
    for (size_t index = first_index; const inference::EnsembleMember& member : networks) {
      jobs.push_back({member.network, training_set, config.train, get_member_seed(index, config),
                      run_directory.get_checkpoint_path(index),
                      get_training_indices(member, data.train)});
      train::TrainingJob& job = jobs.back();
      if (index < histories.size()) {
        job.validation_clips = select_validation_clips(member, config, data);
        job.on_checkpoint = [this, index, first_index](const train::History& history) {
          histories[index] = history;
          histories[index].is_calibration = first_index > 0;
          run_directory.write_history(histories);
        };
      }
      ++index;
      job.network->to(device);
      const batching::ClipTensors fitted_clips =
          training_set.clips.select(job.clip_indices.to(device));
      job.network->features->fit(fitted_clips);
      job.network->backbone->fit(fitted_clips);
    }
    return jobs;
  }

  void run_jobs(const std::vector<train::TrainingJob>& jobs, size_t first_index) const {
    const train::FitOptions options{config.runtime.checkpoint_seconds,
                                    config.runtime.parallel_network_count};
    if (!config.model.get_backbone().input_spec.uses_rgb()) {
      train::fit_networks(jobs, options);
      return;
    }
    for (size_t index = first_index; const train::TrainingJob& job : jobs)
      run_training_stages(job, run_directory.get_encoder_checkpoint_path(index++), options);
  }

  void train_members(const Model& model) const {
    std::vector<train::TrainingJob> jobs = prepare_jobs(model.members, 0);
    for (size_t i = 0; jobs.size() > 1 && i < jobs.size(); ++i) {
      log::info("Network {} of {} trains on {} clips", i + 1, jobs.size(),
                jobs[i].get_clip_count());
      jobs[i].log_prefix = fmt::format("Network {}: ", i + 1);
    }
    if (jobs[0].get_epoch_count() > config.train.epoch_count) {
      log::info("train.min_steps={} raises the epoch count from train.epochs={} to {}",
                config.train.min_step_count, config.train.epoch_count, jobs[0].get_epoch_count());
    }
    check_cuda_backend(config, data.shape, jobs[0].network, training_set);
    log::info("Back end: {}", ops::describe_backend(device));
    run_jobs(jobs, 0);
  }

  void train_calibration_networks(const Model& model) const {
    if (model.calibration_networks.empty()) return;
    auto jobs = prepare_jobs(model.calibration_networks, model.members.size());
    log::info("Calibrating the threshold on held-out videos: train.calibration_networks={}",
              config.train.calibration_network_count);
    for (size_t i = 0; i < jobs.size(); ++i)
      jobs[i].log_prefix = fmt::format("Calibration network {}: ", i + 1);
    run_jobs(jobs, model.members.size());
  }
};

}  // namespace

void check_validation_clips(const Model& model, const Config& config, const OpenSetData& data) {
  if (config.train.validation_interval == 0 || has_validation_clips(model.members, config, data) ||
      has_validation_clips(model.calibration_networks, config, data)) {
    return;
  }
  throw_user_error(
      "train.validate_every={} requires held-out clips of known classes, but there are none. Set "
      "split.evaluate_on=validation, train.calibration_networks above 0, or "
      "train.validate_every=0.",
      config.train.validation_interval);
}

void train_networks(Model& model, const Config& config, const OpenSetData& data,
                    const RunDirectory& run_directory, at::Device device) {
  log_training_summary(model, config, data, device);
  std::vector<train::History> histories(model.members.size());
  if (config.train.validation_interval > 0 && !has_validation_clips(model.members, config, data))
    histories.resize(model.members.size() + model.calibration_networks.size());
  const NetworkTrainer trainer{config, data, run_directory, device, histories};
  // The job count determines each network's thread count, and thus its rounding. The two groups
  // therefore train separately, so that the members do not depend on the calibration networks.
  trainer.train_members(model);
  trainer.train_calibration_networks(model);
}

}  // namespace osgar::run
