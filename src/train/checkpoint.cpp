#include "train/checkpoint.h"

#include <nlohmann/json.hpp>

#include "osgar/base/error.h"
#include "torch_utils/safetensors.h"

namespace osgar::train {
namespace {

constexpr std::string_view kCheckpointRemedy =
    "Remove it: its network then trains again from the start.";

[[noreturn]] void throw_corrupt_checkpoint(const std::filesystem::path& path,
                                           std::string_view reason) {
  throw_file_error(path, "is corrupt ({}). {}", reason, kCheckpointRemedy);
}

torch_utils::TensorFile read_checkpoint(const std::filesystem::path& path, bool metadata_only) {
  try {
    return torch_utils::read_safetensors(path, metadata_only);
  } catch (const torch_utils::CorruptFileError& error) {
    throw_corrupt_checkpoint(path, error.get_reason());
  }
}

History parse_history(const std::filesystem::path& path,
                      std::map<std::string, std::string> metadata, int64_t step_count,
                      int64_t steps_per_epoch) {
  History history;
  try {
    const auto history_json = nlohmann::json::parse(metadata["history"]);
    history_json.at("step").get_to(history.step_count);
    history_json.at("seconds").get_to(history.elapsed_seconds);
    history_json.at("epochs").get_to(history.epochs);
    history_json.at("sums").get_to(history.metric_sums);
    history_json.at("clips").get_to(history.clip_count);
  } catch (const nlohmann::json::exception& error) {
    throw_corrupt_checkpoint(path, error.what());
  }
  const auto has_metrics = [](const MetricMap& metric_values) {
    return metric_values.contains("loss") && metric_values.contains("accuracy");
  };
  const auto is_valid_epoch = [&](const MetricMap& epoch_metrics) {
    return has_metrics(epoch_metrics) && epoch_metrics.contains("seconds");
  };
  const bool has_valid_sums = history.step_count % steps_per_epoch == 0
                                  ? history.clip_count == 0
                                  : history.clip_count > 0 && has_metrics(history.metric_sums);
  if (history.step_count < 1 || history.step_count > step_count || !has_valid_sums ||
      std::ssize(history.epochs) != history.step_count / steps_per_epoch ||
      !std::ranges::all_of(history.epochs, is_valid_epoch)) {
    throw_corrupt_checkpoint(
        path, fmt::format("its history at step {} is inconsistent with a run of {} steps",
                          history.step_count, step_count));
  }
  history.is_complete = history.step_count == step_count;
  return history;
}

/// Reads the file once, since a running training may replace it. Only the tensors whose names
/// start with `prefix` are copied.
History load_tensors(const std::filesystem::path& path, const std::string& prefix,
                     const torch_utils::StateDict& state, int64_t step_count,
                     int64_t steps_per_epoch) {
  const torch_utils::TensorFile file = read_checkpoint(path, /*metadata_only=*/false);
  try {
    torch_utils::copy_tensors(torch_utils::extract_by_prefix(file.tensors, prefix), state, path);
  } catch (const UserError& error) {
    throw_user_error("{} {}", error.what(), kCheckpointRemedy);
  }
  return parse_history(path, file.metadata, step_count, steps_per_epoch);
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const torch_utils::StateDict& state,
                     const History& history) {
  const nlohmann::json history_json = {{"step", history.step_count},
                                       {"seconds", history.elapsed_seconds},
                                       {"epochs", history.epochs},
                                       {"sums", history.metric_sums},
                                       {"clips", history.clip_count}};
  torch_utils::write_safetensors(path, {state, {{"history", history_json.dump()}}});
}

History load_history(const std::filesystem::path& path, int64_t step_count,
                     int64_t steps_per_epoch) {
  return parse_history(path, read_checkpoint(path, /*metadata_only=*/true).metadata, step_count,
                       steps_per_epoch);
}

History load_checkpoint(const std::filesystem::path& path, const torch_utils::StateDict& state,
                        int64_t step_count, int64_t steps_per_epoch) {
  return load_tensors(path, "", state, step_count, steps_per_epoch);
}

History load_checkpoint_weights(const std::filesystem::path& path,
                                const torch_utils::StateDict& network_state, int64_t step_count,
                                int64_t steps_per_epoch) {
  return load_tensors(path, "network.", network_state, step_count, steps_per_epoch);
}

}  // namespace osgar::train
