#include "run/directory.h"

#include <torch/version.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/file_io.h"
#include "config/yaml.h"
#include "osgar/base/error.h"
#include "osgar/base/version.h"
#include "report/results.h"
#include "run/migration.h"
#include "train/history_files.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

constexpr int kFormatVersion = 2;

nlohmann::json read_record(const fs::path& path) {
  try {
    auto record = nlohmann::json::parse(read_file(path));
    if (record.at("format").get<double>() > kFormatVersion) {
      throw_file_error(path, "has format {}; expected at most {}. Update osgar.",
                       record.at("format").dump(), kFormatVersion);
    }
    record.at("data_fingerprint").get_ref<const std::string&>();  // throws unless it is a string
    return record;
  } catch (const nlohmann::json::exception&) {
    throw_file_error(path, "is not an osgar run record. Choose another directory.");
  }
}

/// Returns whether the result files in `directory` exist, and none is truncated.
bool has_complete_results(const fs::path& directory) {
  const fs::path metrics_path = directory / outputs::kMetricsFile;
  if (!fs::exists(metrics_path)) return false;
  try {
    // Runs of earlier versions record no sizes.
    const auto sizes = nlohmann::json::parse(read_file(metrics_path))
                           .value("file_sizes", nlohmann::json::object());
    return std::ranges::all_of(
        std::array{outputs::kScoresFile, outputs::kResultsFile}, [&](std::string_view name) {
          return read_byte_range(directory / name, -1, 1) == "\n" &&
                 fs::file_size(directory / name) >= sizes.value(std::string(name), uintmax_t{0});
        });
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

std::vector<std::string> list_differences(const Config& stored, const Config& requested) {
  auto stored_identity = stored.get_identity();
  auto requested_identity = requested.get_identity();
  if (stored_identity == requested_identity) return {};
  const auto stored_values = stored.resolved_settings.flatten();
  std::vector<std::string> differences;
  for (const auto& [key, value] : requested.resolved_settings.flatten()) {
    // A key that only one config has is implied by a differing `name` key, which is reported.
    if (!stored_values.contains(key) || stored_identity[key] == requested_identity[key]) continue;
    differences.push_back(fmt::format("{} is {}, not {}", key, stored_values.at(key), value));
  }
  if (differences.empty()) differences.emplace_back("it has different keys");
  return differences;
}

}  // namespace

fs::path RunDirectory::get_checkpoint_path(size_t member_index) const {
  if (member_index == 0) return path_ / "checkpoint.safetensors";
  return path_ / fmt::format("checkpoint-{}.safetensors", member_index);
}

fs::path RunDirectory::get_encoder_checkpoint_path(size_t member_index) const {
  return path_ / fmt::format("checkpoint-trunk-{}.safetensors", member_index);
}

bool RunDirectory::is_started() const {
  return fs::exists(get_record_path()) && fs::exists(get_config_path());
}

bool RunDirectory::is_finished() const {
  return is_started() && fs::exists(get_model_path()) && has_complete_results(path_);
}

bool RunDirectory::has_complete_report() const {
  constexpr std::string_view kEndTag = "</html>\n";
  const int64_t byte_count = std::ssize(kEndTag);
  return read_byte_range(path_ / outputs::kReportFile, -byte_count, byte_count) == kEndTag;
}

std::string RunDirectory::read_data_fingerprint() const {
  return read_record(get_record_path()).at("data_fingerprint");
}

report::TrainingSummary RunDirectory::read_training_summary(size_t known_class_count) const {
  const fs::path path = path_ / outputs::kMetricsFile;
  if (!fs::exists(path)) return {};
  return report::parse_training_summary(read_file(path), known_class_count);
}

ConfigNode RunDirectory::read_settings() const {
  if (!is_started())
    throw_user_error(ErrorCode::kNotARun, "{}: is not a run directory.", path_.string());
  read_record(get_record_path());
  // load_yaml() would reject a class name that is not UTF-8.
  return migrate_stored_config(
      parse_yaml(read_file(get_config_path()), get_config_path().string(), fs::absolute(path_)));
}

ConfigNode RunDirectory::apply_stored_defaults(ConfigNode settings) const {
  if (!is_started() || read_record(get_record_path()).at("format") == kFormatVersion)
    return settings;
  return restore_changed_defaults(std::move(settings), read_settings());
}

void RunDirectory::check_config(const Config& requested_config) const {
  if (is_started()) {
    const auto differences = list_differences(read_config(read_settings()), requested_config);
    if (differences.empty()) return;
    throw_user_error(
        ErrorCode::kOutputPath,
        "{}: contains a run with a different config: {}. Remove it to reuse the directory.",
        path_.string(), fmt::join(differences, "; "));
  }
  // A planned run or an interrupted start has a record without a config.
  if (fs::exists(get_record_path())) read_record(get_record_path());
  check_output_path(path_, OutputKind::kRun);
  for (int64_t i = 0; i < requested_config.train.get_network_count(); ++i) {
    check_output_path(get_checkpoint_path(i), OutputKind::kCheckpoint);
    check_output_path(get_encoder_checkpoint_path(i), OutputKind::kCheckpoint);
  }
}

void RunDirectory::plan_run(const std::string& data_fingerprint) const {
  const nlohmann::ordered_json record = {
      {"format", kFormatVersion}, {"planned", true}, {"data_fingerprint", data_fingerprint}};
  write_file(get_record_path(), record.dump(2) + "\n");
}

void RunDirectory::check_data(const DataIdentity& data) const {
  if (!fs::exists(get_record_path())) return;
  const nlohmann::json record = read_record(get_record_path());
  const bool has_same_clips = record.at("data_fingerprint") == data.fingerprint;
  if (record.contains("planned") && !has_same_clips) {
    throw_file_error(path_,
                     "was planned on other data: clips or labels have changed since the sweep "
                     "started. Run the sweep again.");
  }
  if (!is_started()) return;
  // Runs of earlier versions record no duration.
  const bool has_same_duration = !record.contains("clip_seconds") ||
                                 record.at("clip_seconds") == data.clip_seconds.value_or(0);
  if (has_same_clips && has_same_duration) return;
  throw_user_error(ErrorCode::kOutputPath,
                   "{}: contains a run on other data: {} changed since it started. Restore the "
                   "data to resume it.",
                   path_.string(),
                   has_same_clips ? "the fps or the clip duration has" : "clips or labels have");
}

void RunDirectory::initialize_run(const Config& requested_config, const DataIdentity& data) const {
  check_config(requested_config);
  check_data(data);
  if (!is_started()) {
    const nlohmann::ordered_json record = {{"format", kFormatVersion},
                                           {"osgar", get_version()},
                                           {"libtorch", TORCH_VERSION},
                                           {"data_fingerprint", data.fingerprint},
                                           {"clip_seconds", data.clip_seconds.value_or(0)}};
    write_file(get_record_path(), record.dump(2) + "\n");
  }
  // Evaluation reads the dataset path from the stored config, so `data` is always updated.
  // A finished run keeps its other values, such as the thread count that produced its scores.
  ConfigNode settings = is_finished() ? read_config(read_settings()).resolved_settings
                                      : requested_config.resolved_settings;
  settings.set("data", *requested_config.resolved_settings.find("data"));
  write_file(get_config_path(), settings.to_yaml() + "\n");
}

void RunDirectory::write_history(std::span<const train::History> histories) const {
  write_file(get_history_path(), train::format_history_csv(histories));
  const std::chrono::duration<double> start_time =
      std::chrono::file_clock::to_sys(fs::last_write_time(get_record_path())).time_since_epoch();
  // The file is rewritten in place, since a running TensorBoard does not detect a replaced file.
  const fs::path path = path_ / outputs::kEventsFile;
  std::ofstream file(path, std::ios::binary | (fs::exists(path) ? std::ios::in : std::ios::out));
  file << train::format_tensorboard_events(histories, start_time.count()) << std::flush;
  if (!file) throw_file_error(path, "cannot be written. Check the free space and the permissions.");
}

}  // namespace osgar::run
