#include "run/config.h"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.h"
#include "config/overrides.h"
#include "osgar/data/formats.h"
#include "run/config_files.h"

namespace osgar::run {
namespace {

constexpr std::pair<const char*, std::string_view> kAddedKeyValues[] = {
    {"split.stand_in", ""},
    {"features.relative", "false"},
    {"features.mirror", "true"},
    {"augment.stretch", "0"},
    {"augment.trim", "0"},
    {"train.folds", "1"},
    {"train.min_steps", "0"},
    {"model.input", "keypoints"},
    {"data.image_size", "[]"},
    {"split.ignore", "[]"},
    {"train.calibration_networks", "0"},
    {"method.calibration_warmup", "0"}};

/// Returns `class_names` as a list that does not depend on their order or spelling.
std::string format_class_set(std::span<const std::string> class_names) {
  std::set<std::string> normalized_names;
  for (const std::string& name : class_names) normalized_names.insert(normalize_ascii_name(name));
  return fmt::format("[{}]", fmt::join(normalized_names, ", "));
}

Config read_known_keys(ConfigSection& root) {
  Config config;
  std::string recipe_name = "paper";  // the struct defaults; apply_recipe() sets the user's default
  root.read("recipe", recipe_name);
  root.read("seed", config.seed, make_range_at_least(0));
  config.runtime = read_runtime_config(root);
  ConfigSection data_section = root.get_section("data");
  config.data.reader = data::configure_reader(data_section);
  data_section.read("frames", config.data.frame_count, make_closed_range(1, data::kMaxFrameCount));
  data_section.read("slots", config.data.max_person_count,
                    make_closed_range(1, data::kMaxPersonCount));
  config.data.image_size = data::read_image_size(data_section, "image_size", data::kImageSizeRange);
  config.split = data::read_split_config(root.get_section("split"));
  config.model = inference::read_model_spec(root);
  config.train = train::read_train_config(root, config.model.get_backbone());
  config.resolved_settings = root.get_resolved_node();
  return config;
}

}  // namespace

std::map<std::string, std::string> Config::get_identity() const {
  auto identity = resolved_settings.flatten();
  for (const char* key : {"recipe", "device", "threads", "backend", "cuda_graph",
                          "parallel_networks", "checkpoint_seconds", "train.validate_every"}) {
    identity.erase(key);
  }
  // The data fingerprint covers the effect of these keys.
  for (const std::string key :
       {"path", "labels", "input_layout", "min_joint_confidence", "min_person_confidence", "tracks",
        "frame_numbers", "video_pattern"}) {
    identity.erase("data." + key);
  }
  if (identity["data.format"] == "pyskl") identity.erase("data.test_videos");
  if (!model.get_backbone().input_spec.uses_rgb()) identity.erase("data.image_size");
  identity["split.unknown"] = format_class_set(split.unknown_classes);
  identity["split.ignore"] = format_class_set(split.ignored_classes);
  identity["split.stand_in"] = normalize_ascii_name(split.pseudo_unknown_class);
  // Sweeps locate runs by a hash of these keys, so a key added later is omitted at the value
  // that reproduces the versions without it.
  for (const auto& [key, omitted_value] : kAddedKeyValues) {
    if (identity[key] == omitted_value || identity[key].empty()) identity.erase(key);
  }
  return identity;
}

Config read_config(const ConfigNode& settings) {
  ConfigSection root(settings);
  Config config = read_known_keys(root);
  root.check_no_unread_keys();
  return config;
}

ConfigNode resolve_known_settings(const ConfigNode& settings) {
  ConfigSection root(settings);
  return read_known_keys(root).resolved_settings;
}

ConfigNode load_settings(const std::string& config_names, std::span<const std::string> overrides) {
  ConfigNode settings = apply_recipe(load_config(config_names));
  const ConfigNode override_tree = parse_overrides(overrides);
  for (const char* key : {"recipe", "extends"}) {
    if (override_tree.find(key) == nullptr) continue;
    const std::string names = fmt::format("{},{}", config_names, override_tree.find(key)->text);
    const std::string reason = "cannot be overridden. Append it to the config names: " + names;
    ConfigSection(override_tree).throw_invalid_value(key, reason);
  }
  settings.merge(override_tree);
  return settings;
}

Config read_config(const std::string& config_names, std::span<const std::string> overrides) {
  return read_config(load_settings(config_names, overrides));
}

}  // namespace osgar::run
