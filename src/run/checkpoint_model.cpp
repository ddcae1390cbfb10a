#include "run/checkpoint_model.h"

#include "osgar/base/error.h"
#include "run/folds.h"
#include "run/model_init.h"
#include "train/checkpoint.h"
#include "train/trainer.h"

namespace osgar::run {

CheckpointModel load_checkpoint_model(const RunDirectory& run_directory, const Config& config,
                                      at::Device device) {
  CheckpointModel result{.data = load_open_set_data(config)};
  auto& [model, data, step_count] = result;
  // A checkpoint stores neither the classes nor the folds, so they are derived from the data again.
  if (data.compute_fingerprint() != run_directory.read_data_fingerprint()) {
    throw_user_error(ErrorCode::kIncompleteRun,
                     "{}: is unfinished, so it can only be evaluated on the data and the split "
                     "that it started with.",
                     run_directory.get_path().string());
  }
  model = initialize_model(config, data);
  std::vector<inference::EnsembleMember> networks = std::exchange(model.members, {});
  const size_t member_count = networks.size();
  std::ranges::copy(std::exchange(model.calibration_networks, {}), std::back_inserter(networks));

  int64_t total_step_count = 0;
  for (size_t i = 0; i < networks.size(); ++i) {
    const train::TrainingJob job{.network = networks[i].network,
                                 .config = config.train,
                                 .clip_indices = get_training_indices(networks[i], data.train)};
    total_step_count += job.get_step_count();
    const std::filesystem::path path = run_directory.get_checkpoint_path(i);
    if (!std::filesystem::exists(path)) continue;
    const train::History history = train::load_checkpoint_weights(
        path, job.network->get_state_dict(), job.get_step_count(), job.get_steps_per_epoch());
    if (i >= member_count && !history.is_complete) continue;
    step_count += history.step_count;
    networks[i].network->to(device);
    (i < member_count ? model.members : model.calibration_networks).push_back(networks[i]);
  }
  if (model.members.empty()) {
    throw_user_error(ErrorCode::kIncompleteRun, "{}: has no trained model and no checkpoint yet.",
                     run_directory.get_path().string());
  }
  const std::string message = fmt::format(
      "The run is unfinished. These results are from its checkpoint at step {} of {}, with {} of "
      "{} networks and {} of {} calibration networks.",
      step_count, total_step_count, model.members.size(), member_count,
      model.calibration_networks.size(), networks.size() - member_count);
  data.warnings.insert(data.warnings.begin(), Warning{"unfinished_run", message});
  return result;
}

}  // namespace osgar::run
