#include "sweep/cells.h"

#include <algorithm>

#include "base/strings.h"
#include "osgar/base/error.h"
#include "osgar/data/formats.h"
#include "run/config_files.h"

namespace osgar::sweep {
namespace {

using FlatConfig = std::map<std::string, std::string>;

constexpr std::string_view kCalibrationKey = "train.calibration_networks";

ConfigNode merge_row_config(const SweepBase& base, const SweepRow& row,
                            const ConfigNode& overrides) {
  ConfigNode settings = base.settings;
  run::merge_config(settings, row.inherited_settings);
  run::merge_config(settings, row.own_settings);
  settings = run::apply_recipe(std::move(settings));
  settings.merge(overrides);
  return settings;
}

/// Returns `overrides`, in which a list at data.path is replaced by its element `base_index`.
ConfigNode select_base_overrides(const SweepSpec& spec, size_t base_index, ConfigNode overrides) {
  const ConfigNode* paths = overrides.find("data.path");
  if (paths == nullptr || paths->kind != ConfigNode::Kind::kList) return overrides;
  if (paths->children.size() != spec.bases.size()) {
    ConfigSection(overrides).get_section("data").throw_invalid_value(
        "path", fmt::format("lists {} paths, but the sweep's base count is {}. List one per base.",
                            paths->children.size(), spec.bases.size()));
  }
  overrides.set("data.path", paths->children[base_index]);
  return overrides;
}

/// Returns `row` with the inherited settings for its `data.format`.
SweepRow specialize_row(const SweepBase& base, SweepRow row, const ConfigNode& overrides) {
  if (row.inherited_settings_by_format.empty()) return row;
  ConfigSection root(merge_row_config(base, row, overrides));
  ConfigSection data_section = root.get_section("data");
  const data::DatasetFormat& format =
      data_section.read_registry_entry("format", data::get_formats());
  const auto match = row.inherited_settings_by_format.find(normalize_name(format.name));
  if (match != row.inherited_settings_by_format.end()) row.inherited_settings = match->second;
  return row;
}

/// Returns the keys that define `row` but have another value in `settings`.
std::vector<std::string> find_replaced_keys(const SweepRow& row, const ConfigNode& settings) {
  FlatConfig row_values = row.own_settings.flatten();
  for (const auto& [key, value] : row.inherited_settings.flatten()) {
    const bool is_defining_key = key == "model.name" || key == "method.name" ||
                                 key == "data.format" || key == "split.unknown";
    if (is_defining_key) row_values.try_emplace(key, value);
  }
  FlatConfig merged_values = settings.flatten();
  std::vector<std::string> replaced_keys;
  for (const auto& [key, value] : row_values) {
    if (normalize_name(merged_values[key]) != normalize_name(value)) replaced_keys.push_back(key);
  }
  return replaced_keys;
}

/// Returns the keys that the base sets on top of its own recipe and that the row's recipe replaced.
std::vector<std::string> find_dropped_keys(const SweepBase& base, const SweepRow& row,
                                           const ConfigNode& settings,
                                           const ConfigNode& overrides) {
  if (!row.inherited_settings.find("recipe") && !row.own_settings.find("recipe")) return {};
  const auto get_source_file = [&](const std::string& key) {
    const ConfigNode* node = base.settings.find(key);
    return node != nullptr ? node->source_location.substr(0, node->source_location.rfind(':')) : "";
  };
  FlatConfig merged_values = settings.flatten();
  std::vector<std::string> dropped_keys;
  for (const auto& [key, value] : base.settings.flatten()) {
    if (row.own_settings.find(key) != nullptr || overrides.find(key) != nullptr) continue;
    const bool is_from_recipe = get_source_file(key) == get_source_file("recipe");
    if (!is_from_recipe && merged_values[key] != value) dropped_keys.push_back(key);
  }
  return dropped_keys;
}

std::vector<std::string> find_invalid_overrides(const SweepSpec& spec, const SweepCell& cell,
                                                const ConfigNode& overrides) {
  const SweepBase& base = spec.bases[cell.base_index];
  const SweepRow row = specialize_row(base, spec.rows[cell.row_index], overrides);
  const auto valid_settings = run::resolve_known_settings(merge_row_config(base, row, overrides));
  std::vector<std::string> keys;
  for (const auto& [key, value] : overrides.flatten()) {
    if (valid_settings.find(key) == nullptr) keys.push_back(key);
  }
  return keys;
}

/// Sets the fields of `cell` that depend on its indices and ignored keys.
void configure_cell(const SweepSpec& spec, ConfigNode overrides, SweepCell& cell) {
  for (const std::string& key : cell.ignored_keys) overrides.erase(key);
  const SweepBase& base = spec.bases[cell.base_index];
  const SweepRow row = specialize_row(base, spec.rows[cell.row_index], overrides);
  ConfigNode settings = merge_row_config(base, row, overrides);
  cell.config = run::read_config(settings);
  cell.standalone_settings = cell.config.resolved_settings;
  cell.replaced_keys = find_replaced_keys(row, settings);
  cell.dropped_keys = find_dropped_keys(base, row, settings, overrides);

  const auto uses_threshold = [](const auto* metric) { return metric->inputs.rejection; };
  const ConfigNode* network_count = settings.find(kCalibrationKey);
  cell.skips_calibration = (network_count == nullptr || run::is_builtin_node(*network_count)) &&
                           std::ranges::none_of(spec.metrics, uses_threshold) &&
                           cell.config.train.validation_interval == 0;
  if (!cell.skips_calibration) return;
  settings.set(kCalibrationKey, ConfigNode::make_scalar("0"));
  cell.config = run::read_config(settings);
}

}  // namespace

void run_with_cell_context(const SweepSpec& spec, const SweepCell& cell,
                           const std::function<void()>& callback) {
  try {
    callback();
  } catch (const UserError& error) {
    const std::string& base_name = spec.bases[cell.base_index].name;
    throw_user_error(error.get_code(), "row \"{}\"{}: {}", spec.rows[cell.row_index].name,
                     spec.bases.size() > 1 ? " on " + base_name : "", error.what());
  }
}

std::vector<SweepCell> configure_cells(const SweepSpec& spec, const ConfigNode& overrides) {
  std::vector<SweepCell> cells(spec.bases.size() * spec.rows.size());
  std::map<std::string, size_t> invalid_counts;  // of cells, by override key
  for (size_t i = 0; SweepCell& cell : cells) {
    cell.base_index = i / spec.rows.size();
    cell.row_index = i++ % spec.rows.size();
    const ConfigNode base_overrides = select_base_overrides(spec, cell.base_index, overrides);
    run_with_cell_context(spec, cell, [&] {
      cell.ignored_keys = find_invalid_overrides(spec, cell, base_overrides);
    });
    for (const std::string& key : cell.ignored_keys) ++invalid_counts[key];
  }
  for (SweepCell& cell : cells) {
    // An override that is valid for no row is kept, so that read_config() rejects it.
    std::erase_if(cell.ignored_keys,
                  [&](const auto& key) { return invalid_counts[key] == cells.size(); });
    run_with_cell_context(spec, cell, [&] {
      configure_cell(spec, select_base_overrides(spec, cell.base_index, overrides), cell);
    });
  }
  return cells;
}

}  // namespace osgar::sweep
