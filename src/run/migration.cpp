#include "run/migration.h"

#include <algorithm>

#include "run/config.h"
#include "run/config_files.h"

namespace osgar::run {
namespace {

/// The keys whose default differs from the behavior of run format 1, and the value that equals it.
constexpr std::pair<const char*, const char*> kFormat1Values[] = {
    {"train.calibration_networks", "0"}, {"method.calibration_warmup", "0"},
    {"method.temperature", "1"},         {"data.min_joint_confidence", "0"},
    {"data.min_person_confidence", "0"}, {"data.tracks", "keep"},
    {"data.frame_numbers", "name"}};

/// A stored config is recognized by its content, since users copy it out of the run directory.
bool is_stored_config(const ConfigNode& settings) {
  return std::ranges::all_of(
      std::array{"recipe", "seed", "checkpoint_seconds", "split.evaluate_on", "train.epsilon"},
      [&](const char* key) { return settings.find(key) != nullptr; });
}

}  // namespace

ConfigNode restore_changed_defaults(ConfigNode settings, const ConfigNode& stored_settings) {
  const ConfigNode accepted_keys = resolve_known_settings(settings);
  for (const auto& [key, format1_value] : kFormat1Values) {
    const ConfigNode* stored_value = stored_settings.find(key);
    const ConfigNode* value = settings.find(key);
    const bool is_default = value == nullptr || is_builtin_node(*value);
    if (stored_value && is_default && accepted_keys.find(key)) settings.set(key, *stored_value);
  }
  return settings;
}

ConfigNode migrate_stored_config(ConfigNode settings) {
  if (!is_stored_config(settings) || settings.find("train.calibration_networks")) return settings;
  ConfigNode format1_settings;
  for (const auto& [key, value] : kFormat1Values)
    format1_settings.set(key, ConfigNode::make_scalar(value));
  return restore_changed_defaults(std::move(settings), format1_settings);
}

void remove_migrated_data_keys(ConfigNode& settings) {
  for (const auto& [key, format1_value] : kFormat1Values) {
    const ConfigNode* node = settings.find(key);
    // A migrated value comes from no file.
    if (std::string_view(key).starts_with("data.") && node != nullptr && is_builtin_node(*node))
      settings.erase(key);
  }
}

}  // namespace osgar::run
