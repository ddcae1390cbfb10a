#pragma once

#include <map>

#include "metrics/summary.h"
#include "osgar/config/node.h"
#include "sweep/class_splits.h"

namespace osgar::sweep {

struct PaperDataset {
  std::string name;
  ConfigNode config;        // holds the paper's `data` and `split` sections
  int64_t video_count = 0;  // in the complete dataset
  int64_t clip_count = 0;
};

struct SweepBase {
  std::string name;  // the configs that it extends
  ConfigNode settings;
  std::string title = {};  // of its column group; if empty, it is derived from the dataset
};

struct SweepRow {
  std::string name;
  ConfigNode inherited_settings = {};  // the merged configs that `extends` names
  ConfigNode own_settings = {};
  /// Maps a value of `data.format` to the settings that replace `inherited_settings` for it.
  std::map<std::string, ConfigNode> inherited_settings_by_format = {};
  /// Maps PaperDataset::name to percentages, in the order of SweepSpec::metrics.
  std::map<std::string, std::vector<double>> published_values = {};
  std::string title = {};  // `name`, with the grid's keys in readable form
};

/// Holds a parsed sweep file, which docs/sweeps.md describes.
struct SweepSpec {
  std::string name;
  std::string caption = "Open-set recognition";  // the tables append the dataset and the split
  std::vector<SweepBase> bases;                  // at least one
  std::vector<int64_t> seeds;                    // if empty, each row uses its config's seed
  std::vector<const metrics::Metric*> metrics;
  std::vector<SweepRow> rows;  // the product of the named rows and the grid
  std::string compare_to;
  bool uses_pseudo_unknowns = false;  // treats each known class in turn as unknown
  std::optional<SplitsSpec> splits;   // replaces split.unknown
  std::vector<PaperDataset> paper_datasets;
};

/// Loads a YAML file or a built-in sweep. Any `base_names` replace the file's bases.
SweepSpec load_sweep_spec(const std::string& sweep_name,
                          const std::vector<std::string>& base_names = {});

/// Returns the seeds at `key`, or none if it is missing. Throws UserError for a duplicate.
std::vector<int64_t> read_seeds(const ConfigNode& settings, std::string_view key);

}  // namespace osgar::sweep
