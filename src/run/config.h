#pragma once

#include "data/split.h"
#include "osgar/inference/model.h"
#include "run/runtime.h"
#include "train/config.h"

namespace osgar::run {

struct DataConfig {
  data::DatasetReader reader;
  int64_t frame_count = 10;                   // T
  std::optional<int64_t> max_person_count;    // N; unset: the format's default, or the maximum
  std::optional<data::ImageSize> image_size;  // for RGB models; unset: the format's default
};

struct Config {
  int64_t seed = 0;
  RuntimeConfig runtime;
  DataConfig data;
  data::SplitConfig split;
  inference::ModelSpec model;
  train::TrainConfig train;
  ConfigNode resolved_settings;  // every key, with its final value

  /// Returns the values that determine the results, by dotted key. Two runs are equivalent if these
  /// and their data fingerprints are equal.
  [[nodiscard]] std::map<std::string, std::string> get_identity() const;
  [[nodiscard]] std::string get_text(const char* key) const {
    return resolved_settings.find(key)->text;
  }
};

/// Validates `settings` without reading data. Throws UserError for an unknown key or invalid value.
Config read_config(const ConfigNode& settings);

/// Returns Config::resolved_settings, with every key that `settings` accepts. Ignores unknown keys.
ConfigNode resolve_known_settings(const ConfigNode& settings);

/// Loads the comma-separated config `config_names` and applies the `key=value` `overrides`.
ConfigNode load_settings(const std::string& config_names, std::span<const std::string> overrides);
Config read_config(const std::string& config_names, std::span<const std::string> overrides);

}  // namespace osgar::run
