#include "sweep/plan.h"

#include <fmt/ranges.h>

#include <set>

#include "base/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "config/overrides.h"
#include "osgar/base/error.h"
#include "sweep/captions.h"
#include "sweep/cell_data.h"

namespace osgar::sweep {
namespace {

constexpr size_t kDataFingerprintLength = 16;  // the data's part of SweepCell::fingerprint

/// Removes and returns the seeds of `overrides`, or returns those of `spec` if there are none.
std::vector<int64_t> extract_seeds(ConfigNode& overrides, const SweepSpec& spec) {
  if (overrides.find("seed") != nullptr && overrides.find("seeds") != nullptr) {
    ConfigSection(overrides).throw_invalid_value("seed", "conflicts with `seeds`. Keep one.");
  }
  const char* key = overrides.find("seed") != nullptr ? "seed" : "seeds";
  const std::vector<int64_t> seeds = read_seeds(overrides, key);
  overrides.erase(key);
  return seeds.empty() ? spec.seeds : seeds;
}

size_t get_result_index(const SweepSpec& spec, const SweepCell& cell) {
  return cell.base_index * spec.rows.size() + cell.row_index;
}

std::optional<size_t> find_reference_row(const SweepSpec& spec) {
  if (spec.compare_to.empty()) return std::nullopt;
  std::vector<std::string> row_names;
  for (const SweepRow& row : spec.rows) row_names.push_back(row.name);
  const auto exact_match = std::ranges::find(row_names, spec.compare_to);
  if (exact_match != row_names.end()) return exact_match - row_names.begin();
  if (const std::optional<int> index = find_name(row_names, spec.compare_to)) return *index;
  throw_user_error("compare_to=\"{}\" matches no row name. {}", spec.compare_to,
                   format_choices(spec.compare_to, row_names));
}

SweepRowResult make_row_result(const SweepSpec& spec, const SweepCell& cell) {
  const SweepRow& row = spec.rows[cell.row_index];
  SweepRowResult row_result{.name = row.name,
                            .footnotes = cell.notes,
                            .title = row.title,
                            .skips_calibration = cell.skips_calibration};
  if (spec.uses_pseudo_unknowns) {
    ConfigNode settings = cell.standalone_settings;
    settings.set("split.evaluate_on", ConfigNode::make_scalar("test"));
    row_result.test_config_yaml = settings.to_yaml() + "\n";
  }
  const auto add_footnote = [&](std::string_view text, const std::vector<std::string>& keys) {
    if (keys.empty()) return;
    row_result.footnotes.push_back(fmt::format("{} {}.", text, fmt::join(keys, ", ")));
    log::warn("{}: {}", escape_control_characters(row.name), row_result.footnotes.back());
  };
  add_footnote("The command line replaced this row's own", cell.replaced_keys);
  add_footnote("This row's recipe replaced the base's", cell.dropped_keys);
  add_footnote("This row ignores the command line's", cell.ignored_keys);

  const bool matches_paper = cell.paper_dataset != nullptr && cell.replaced_keys.empty() &&
                             !cell.config.model.get_backbone().is_adapted;
  if (!matches_paper || !row.published_values.contains(cell.paper_dataset->name)) return row_result;
  for (size_t i = 0; const double value : row.published_values.at(cell.paper_dataset->name)) {
    row_result.published_values[spec.metrics[i++]->name] = value;
  }
  return row_result;
}

PlannedRun plan_run(const SweepSpec& spec, const SweepCell& cell, int64_t seed) {
  uint64_t hash = hash_combine(0, cell.fingerprint);
  for (const auto& [key, value] : cell.config.get_identity()) {
    if (key != "seed") hash = hash_combine(hash_combine(hash, key), value);
  }
  std::string title = spec.rows[cell.row_index].name;
  if (spec.bases.size() > 1) title += " on " + spec.bases[cell.base_index].name;
  title += fmt::format(", seed {}", seed);
  if (spec.splits)
    title += fmt::format(", {} unknown", fmt::join(cell.config.split.unknown_classes, " + "));
  const std::string& pseudo_unknown_class = cell.config.split.pseudo_unknown_class;
  if (!pseudo_unknown_class.empty()) title += ", without " + pseudo_unknown_class;
  ConfigNode settings = cell.config.resolved_settings;
  settings.set("seed", ConfigNode::make_scalar(fmt::to_string(seed)));
  const std::string name = fmt::format("{}-{}-{:012x}-seed{}", settings.find("model.name")->text,
                                       settings.find("method.name")->text, hash >> 16, seed);
  return {name,
          escape_control_characters(title),
          settings,
          cell.config.runtime,
          cell.fingerprint.substr(0, kDataFingerprintLength),
          cell.fingerprint.substr(kDataFingerprintLength)};
}

std::string make_table_directory_name(const SweepSpec& spec, const SweepComparison& comparison) {
  uint64_t hash = hash_combine(0, spec.compare_to);
  for (const metrics::Metric* metric : comparison.metrics) hash = hash_combine(hash, metric->name);
  for (const SweepRowResult& row : comparison.rows) {
    hash = hash_combine(hash, row.name);
    for (const SweepRunResult& run : row.runs) hash = hash_combine(hash, run.directory_name);
  }
  std::string name = spec.name.substr(0, 64);
  std::ranges::replace_if(
      name, [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
  return fmt::format("{}-{:08x}", name, hash >> 32);
}

/// Returns the comparison of `cells`, without its runs.
SweepComparison make_comparison(const SweepSpec& spec, std::span<const SweepCell> cells,
                                const ConfigNode& overrides) {
  SweepComparison comparison{.caption = format_caption(spec, cells),
                             .metrics = spec.metrics,
                             .notes = make_protocol_notes(spec, cells),
                             .base_titles = make_base_titles(spec, cells),
                             .label = make_table_label(spec),
                             .overrides = format_overrides(overrides),
                             .has_class_splits = spec.splits.has_value(),
                             .uses_pseudo_unknowns = spec.uses_pseudo_unknowns};
  for (const SweepCell& cell : cells) {
    if (get_result_index(spec, cell) < comparison.rows.size()) continue;
    comparison.rows.push_back(make_row_result(spec, cell));
  }
  return comparison;
}

}  // namespace

SweepPlan plan_sweep(SweepSpec spec, std::span<const std::string> override_texts) {
  ConfigNode overrides = parse_overrides(override_texts);
  for (const char* key : {"recipe", "extends"}) {
    if (overrides.find(key) == nullptr) continue;
    ConfigSection(overrides).throw_invalid_value(key, "cannot be overridden in a sweep.",
                                                 ErrorCode::kSweepBaseKey);
  }
  const std::vector<int64_t> seeds = extract_seeds(overrides, spec);
  if (overrides.find("splits") != nullptr) spec.splits = read_splits_spec(overrides);
  overrides.erase("splits");
  std::vector<SweepCell> cells = configure_cells(spec, overrides);
  const std::optional<size_t> reference_index = find_reference_row(spec);
  cells = expand_cells(spec, cells);

  SweepPlan plan{
      .directory_name = {}, .comparison = make_comparison(spec, cells, overrides), .runs = {}};
  plan.comparison.reference_index = reference_index;
  std::set<std::string> directory_names;
  for (size_t seed_index = 0; seed_index < std::max<size_t>(seeds.size(), 1); ++seed_index) {
    for (const SweepCell& cell : cells) {
      const int64_t seed = seeds.empty() ? cell.config.seed : seeds[seed_index];
      PlannedRun run = plan_run(spec, cell, seed);
      plan.comparison.rows[get_result_index(spec, cell)].runs.push_back(
          {.seed = seed,
           .directory_name = run.directory_name,
           .pseudo_unknown_class = cell.config.split.pseudo_unknown_class,
           .unknown_classes = cell.config.split.unknown_classes});
      if (directory_names.insert(run.directory_name).second) plan.runs.push_back(std::move(run));
    }
  }
  plan.directory_name = make_table_directory_name(spec, plan.comparison);
  return plan;
}

}  // namespace osgar::sweep
