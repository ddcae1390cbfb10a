#include "sweep/spec.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "osgar/base/error.h"
#include "osgar/config/section.h"
#include "osgar/data/formats.h"
#include "run/config_files.h"

namespace osgar::sweep {
namespace {

using Kind = ConfigNode::Kind;

constexpr size_t kMaxRowCount = 1000;
constexpr size_t kMaxSeedCount = 100;
constexpr size_t kMaxBaseCount = 20;

/// Removes and returns the node at `key`, or returns an empty map if it is missing or null.
ConfigNode extract_node(ConfigNode& map, std::string_view key) {
  const ConfigNode* node = map.find(key);
  ConfigNode value = node != nullptr && node->kind != Kind::kNull ? *node : ConfigNode();
  map.erase(key);
  return value;
}

ConfigNode to_config_map(const ConfigNode& value) {
  if (value.kind == Kind::kMap) return value;
  ConfigNode config;
  config.set("extends", value);
  return config;
}

std::string format_label(const ConfigNode& value) {
  if (value.kind == Kind::kScalar) return value.text;
  if (value.kind != Kind::kMap) return value.to_yaml();
  std::vector<std::string> pairs;
  for (const auto& [key, text] : value.flatten()) pairs.push_back(fmt::format("{}={}", key, text));
  return fmt::to_string(fmt::join(pairs, " "));
}

/// Returns "width 64" for model.width=64, and "score: max softmax" for score.name=max_softmax.
std::string format_setting_title(std::string_view key_path, const ConfigNode& value) {
  std::vector<std::string> titles;
  if (value.kind == Kind::kMap) {
    for (const ConfigNode& child : value.children)
      titles.push_back(format_setting_title(fmt::format("{}.{}", key_path, child.key), child));
    return fmt::to_string(fmt::join(titles, ", "));
  }
  for (const ConfigNode& element : value.children) titles.push_back(format_label(element));
  std::string text = fmt::to_string(fmt::join(titles, " + "));
  if (text.empty()) text = value.text.empty() ? "none" : value.text;
  if (key_path == "extends") return text;
  std::vector<std::string_view> keys = split_text(key_path, ".");
  if (keys.size() > 1 && keys.back() == "name") keys.pop_back();
  std::string title =
      fmt::format("{}{} {}", keys.back(), parse_number<double>(text) ? "" : ":", text);
  std::ranges::replace(title, '_', ' ');
  return title;
}

std::vector<const metrics::Metric*> read_metrics(ConfigSection& section) {
  std::vector<std::string> metric_names = {"auroc", "aupr", "fpr95", "accuracy"};
  section.read("metrics", metric_names);
  std::vector<std::string> choices;
  for (const auto& metric : metrics::get_all_metrics()) choices.emplace_back(metric.name);
  std::vector<const metrics::Metric*> selected_metrics;
  for (const std::string& name : metric_names) {
    const std::optional<int> index = find_name(choices, name);
    if (!index) {
      section.throw_invalid_value(
          "metrics", "has unknown metric \"" + name + "\". " + format_choices(name, choices));
    }
    selected_metrics.push_back(&metrics::get_all_metrics()[*index]);
  }
  return selected_metrics;
}

std::vector<PaperDataset> read_paper_datasets(ConfigSection paper_section,
                                              const ConfigNode* paper_node) {
  std::vector<PaperDataset> datasets;
  if (paper_node == nullptr) return datasets;
  for (const ConfigNode& child : paper_node->children) {
    ConfigSection dataset_section = paper_section.get_section(child.key);
    PaperDataset& dataset = datasets.emplace_back(PaperDataset{.name = child.key});
    std::vector<std::string> config_names;
    dataset_section.read("config", config_names);
    dataset_section.read("videos", dataset.video_count, make_range_at_least(1));
    dataset_section.read("clips", dataset.clip_count, make_range_at_least(1));
    if (config_names.empty() || dataset.video_count == 0 || dataset.clip_count == 0) {
      paper_section.throw_invalid_value(child.key, "requires `config`, `videos` and `clips`.");
    }
    dataset.config = run::resolve_extends(to_config_map(*dataset_section.find_node("config")));
  }
  return datasets;
}

SweepRow make_row(const std::string& name, ConfigNode settings) {
  if (settings.find("seed") != nullptr) {
    ConfigSection(settings).throw_invalid_value("seed",
                                                "cannot differ by row. Set `seeds` instead.");
  }
  auto inherited_settings = run::resolve_extends(to_config_map(extract_node(settings, "extends")));
  return {.name = name,
          .inherited_settings = std::move(inherited_settings),
          .own_settings = std::move(settings),
          .title = name};
}

std::map<std::string, ConfigNode> read_settings_by_format(ConfigSection section) {
  std::map<std::string, ConfigNode> settings_by_format;
  for (const data::DatasetFormat& format : data::get_formats()) {
    const std::string key = normalize_name(format.name);
    std::vector<std::string> config_names;
    section.read(key, config_names);
    if (config_names.empty()) continue;
    settings_by_format[key] = run::resolve_extends(to_config_map(*section.find_node(key)));
  }
  section.check_no_unread_keys();
  return settings_by_format;
}

SweepRow read_row(ConfigNode settings, const SweepSpec& spec) {
  const ConfigNode* name_node = settings.find("name");
  if (name_node == nullptr || name_node->text.empty()) {
    throw_user_error("{}: the row has no name; expected `- {{name: small, model.width: 64}}`.",
                     settings.source_location);
  }
  const std::string row_name = extract_node(settings, "name").text;
  ConfigNode sweep_settings;  // the row's keys that are not config keys
  for (const char* key : {"paper", "extends_by_format"})
    sweep_settings.set(key, extract_node(settings, key));
  SweepRow row = make_row(row_name, std::move(settings));

  ConfigSection section(sweep_settings);
  row.inherited_settings_by_format =
      read_settings_by_format(section.get_section("extends_by_format"));
  ConfigSection paper_section = section.get_section("paper");
  for (const PaperDataset& dataset : spec.paper_datasets) {
    std::vector<double>& values = row.published_values[dataset.name];
    paper_section.read(dataset.name, values, make_closed_range(0, 100));
    if (values.size() <= spec.metrics.size()) continue;
    paper_section.throw_invalid_value(
        dataset.name, fmt::format("has more than {} values, one per metric.", spec.metrics.size()));
  }
  paper_section.check_no_unread_keys();
  return row;
}

std::vector<SweepRow> read_rows(const ConfigNode& node, const SweepSpec& spec) {
  if (node.kind != Kind::kList && !node.source_location.empty()) {
    throw_user_error("{}: rows must be a list, as in `- {{name: small, model.width: 64}}`.",
                     node.source_location);
  }
  if (node.children.size() > kMaxRowCount) {
    throw_user_error("{}: has {} rows; the maximum is {}. Split the sweep.", node.source_location,
                     node.children.size(), kMaxRowCount);
  }
  std::vector<SweepRow> rows;
  for (const ConfigNode& settings : node.children) rows.push_back(read_row(settings, spec));
  if (rows.empty()) rows.emplace_back();
  return rows;
}

/// Replaces `rows` by their Cartesian product with each value list in `grid_node`, at `key_path`.
void expand_grid(std::vector<SweepRow>& rows, const ConfigNode& grid_node,
                 const std::string& key_path = "") {
  if (grid_node.kind == Kind::kMap) {
    for (const ConfigNode& child : grid_node.children) {
      expand_grid(rows, child, key_path.empty() ? child.key : key_path + "." + child.key);
    }
    return;
  }
  if (key_path.empty() || grid_node.children.empty()) {
    throw_user_error("{}: each grid key takes a list of values, as in `model.width: [64, 128]`.",
                     grid_node.source_location);
  }
  if (rows.size() * grid_node.children.size() > kMaxRowCount) {
    throw_user_error("{}: the grid expands to more than {} rows. Split the sweep.",
                     grid_node.source_location, kMaxRowCount);
  }
  std::vector<SweepRow> grid_points;
  for (const ConfigNode& value : grid_node.children) {
    ConfigNode settings;
    settings.set(key_path, value);
    settings.children[0].source_location = value.source_location;
    const bool is_self_describing = key_path == "extends" || value.kind == Kind::kMap;
    const std::string prefix = is_self_describing ? "" : key_path + "=";
    grid_points.push_back(make_row(prefix + format_label(value), settings));
    grid_points.back().title = format_setting_title(key_path, value);
  }
  std::vector<SweepRow> expanded_rows;
  for (const SweepRow& row : rows) {
    for (const SweepRow& point : grid_points) {
      for (const auto& [key, value] : point.own_settings.flatten()) {
        if (row.own_settings.find(key) == nullptr) continue;
        throw_user_error("{}: the grid would replace {} of the row \"{}\". Set it only once.",
                         grid_node.source_location, key, row.name);
      }
      SweepRow& combined_row = expanded_rows.emplace_back(row);
      combined_row.name += (row.name.empty() ? "" : ", ") + point.name;
      combined_row.title += (row.title.empty() ? "" : ", ") + point.title;
      run::merge_config(combined_row.inherited_settings, point.inherited_settings);
      for (auto& [format_name, settings] : combined_row.inherited_settings_by_format)
        run::merge_config(settings, point.inherited_settings);
      combined_row.own_settings.merge(point.own_settings);
    }
  }
  rows = std::move(expanded_rows);
}

SweepBase read_base(const ConfigNode& node) {
  ConfigNode config = to_config_map(node);
  const std::string title = extract_node(config, "name").text;
  const ConfigNode* parent_names = config.find("extends");
  return {parent_names != nullptr ? format_label(*parent_names) : title,
          run::resolve_extends(config), title};
}

std::vector<SweepBase> read_bases(const ConfigNode& base_node, const ConfigNode& bases_node,
                                  const std::vector<std::string>& base_names) {
  const bool has_list = !bases_node.source_location.empty();
  if (has_list && (bases_node.kind != Kind::kList || !base_node.source_location.empty())) {
    throw_user_error(
        "{}: bases must be a list, as in `- {{name: CAD, extends: cad-v1}}`, and excludes `base`.",
        bases_node.source_location);
  }
  if (std::max(base_names.size(), bases_node.children.size()) > kMaxBaseCount)
    throw_user_error("a sweep may have at most {} bases. Split it.", kMaxBaseCount);
  std::vector<SweepBase> bases;
  for (const std::string& name : base_names) {
    if (!name.empty()) bases.push_back({name, run::load_config(name)});
  }
  if (!bases.empty()) return bases;
  for (const ConfigNode& node : bases_node.children) bases.push_back(read_base(node));
  if (bases.empty()) bases.push_back(read_base(base_node));
  return bases;
}

}  // namespace

std::vector<int64_t> read_seeds(const ConfigNode& settings, std::string_view key) {
  ConfigSection section(settings);
  std::vector<int64_t> seeds;
  section.read(key, seeds, make_range_at_least(0));
  if (seeds.size() > kMaxSeedCount || std::set(seeds.begin(), seeds.end()).size() != seeds.size()) {
    section.throw_invalid_value(
        key, fmt::format("must list each seed once, and at most {} seeds.", kMaxSeedCount));
  }
  return seeds;
}

SweepSpec load_sweep_spec(const std::string& sweep_name,
                          const std::vector<std::string>& base_names) {
  ConfigNode root_node =
      run::load_named_config(sweep_name, {run::get_builtin_sweeps(), "sweep", "configs/sweeps"});
  SweepSpec spec;
  spec.name = std::filesystem::path(sweep_name).stem();
  spec.seeds = read_seeds(root_node, "seeds");
  spec.splits = read_splits_spec(root_node);
  const ConfigNode base_node = extract_node(root_node, "base");
  const ConfigNode bases_node = extract_node(root_node, "bases");
  const ConfigNode rows_node = extract_node(root_node, "rows");
  const ConfigNode grid_node = extract_node(root_node, "grid");
  root_node.erase("seeds");
  root_node.erase("splits");

  ConfigSection section(root_node);
  // Declare the extracted keys, so that the error for an unknown key can suggest them.
  for (const char* key : {"base", "bases", "rows", "grid", "seeds", "splits"})
    section.get_section(key);
  spec.metrics = read_metrics(section);
  section.read("caption", spec.caption);
  section.read("compare_to", spec.compare_to);
  section.read("stand_ins", spec.uses_pseudo_unknowns);
  spec.paper_datasets =
      read_paper_datasets(section.get_section("paper"), section.find_node("paper"));
  section.check_no_unread_keys();

  spec.bases = read_bases(base_node, bases_node, base_names);
  spec.rows = read_rows(rows_node, spec);
  expand_grid(spec.rows, grid_node);
  if (spec.rows[0].name.empty()) {  // only the seed varies
    const ConfigNode* recipe = spec.bases[0].settings.find("recipe");
    spec.rows[0].name = spec.name;
    spec.rows[0].title = recipe != nullptr && spec.bases.size() == 1 ? recipe->text : spec.name;
  }

  std::set<std::string> row_names;
  std::set<std::string> row_titles;
  for (SweepRow& row : spec.rows) {
    if (!row_titles.insert(row.title).second) row.title = row.name;
    if (row_names.insert(row.name).second) continue;
    throw_user_error("{}: has two rows named \"{}\". Rename one.", sweep_name, row.name);
  }
  return spec;
}

}  // namespace osgar::sweep
