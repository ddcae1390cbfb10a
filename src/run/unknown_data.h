#pragma once

#include "run/data.h"

// Cross-dataset evaluation: every clip of another dataset counts as unknown.

namespace osgar::run {

struct UnknownDataSource {
  std::string name_or_path;                     // comma-separated config names, or a file of clips
  std::optional<std::string> clip_format = {};  // the data.format, if it is a file of clips
  std::vector<std::string> overrides = {};      // key=value, for `data` and split.ignore
};

struct UnknownDataConfig {
  std::string name;     // unique in an evaluation
  ConfigNode settings;  // only `data` and split.ignore
  bool is_clip_file = false;
};

struct UnknownDataset {
  std::string name;
  Subset subset;  // its videos are numbered from 0; `labels` is empty
};

/// Loads the config of each source, without reading data.
std::vector<UnknownDataConfig> read_unknown_data_configs(
    std::span<const UnknownDataSource> sources);

/// Reads the training and test clips of `config`, with the joints and frame count of `model`.
/// Excludes the classes and clips that are known to `model` or in `data`, to which it appends its
/// notes and warnings. Throws UserError if no clip remains.
UnknownDataset load_unknown_dataset(const UnknownDataConfig& config, const inference::Model& model,
                                    OpenSetData& data);

}  // namespace osgar::run
