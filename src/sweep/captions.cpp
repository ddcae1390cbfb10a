#include "sweep/captions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace osgar::sweep {
namespace {

/// Returns "a, b and c".
std::string format_enumeration(std::span<const std::string> items) {
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} and {}", fmt::join(items.first(items.size() - 1), ", "), items.back());
}

std::string format_dataset_title(const run::Config& config) {
  constexpr std::pair<std::string_view, std::string_view> kTitlesByFormat[] = {
      {"volleyball", "Volleyball"},
      {"volleyball-boxes", "Volleyball boxes"},
      {"cad", "CAD"},
      {"social-cad", "CAD boxes"},
      {"sbu", "SBU"},
      {"simulated", "synthetic data"}};
  for (const auto& [format_name, title] : kTitlesByFormat) {
    if (format_name == config.get_text("data.format")) return std::string(title);
  }
  const ConfigNode* path = config.resolved_settings.find("data.path");
  return path != nullptr ? std::filesystem::path(path->text).stem().string() : "";
}

/// Returns the result of `get_text` if it is equal for all `cells`, or else an empty string.
std::string find_common_text(std::span<const SweepCell> cells, const auto& get_text) {
  std::set<std::string> texts;
  for (const SweepCell& cell : cells) texts.insert(get_text(cell.config));
  return texts.size() == 1 ? *texts.begin() : "";
}

std::string format_unknown_classes(const run::Config& config) {
  return format_enumeration(config.split.unknown_classes);
}

std::string format_split_clause(const SweepSpec& spec, std::span<const SweepCell> cells) {
  std::string prefix = spec.uses_pseudo_unknowns ? ", with pseudo-unknown classes" : "";
  if (spec.splits) return prefix + ", averaged over class splits";
  const std::string class_names = find_common_text(cells, format_unknown_classes);
  if (spec.uses_pseudo_unknowns || class_names.empty()) return prefix;
  return fmt::format(", with {} unknown", class_names);
}

std::string format_splits_note(const SplitsSpec& splits) {
  if (splits.unknown_counts.empty()) {
    return "A seed's value is its mean over the class splits, which replace split.unknown: each "
           "class, or left/right pair, is unknown in turn.";
  }
  return fmt::format(
      "A seed's value is its mean over the class splits, which replace split.unknown: up to {} "
      "draws for each count of unknown classes or left/right pairs in {}, with seed {}.",
      splits.draw_count, splits.unknown_counts, splits.seed);
}

}  // namespace

std::string format_caption(const SweepSpec& spec, std::span<const SweepCell> cells) {
  std::string dataset_titles = format_enumeration(make_base_titles(spec, cells));
  if (!dataset_titles.empty()) dataset_titles.insert(0, " on ");
  return spec.caption + dataset_titles + format_split_clause(spec, cells);
}

std::vector<std::string> make_base_titles(const SweepSpec& spec, std::span<const SweepCell> cells) {
  std::vector<std::string> titles;
  for (size_t i = 0; i < spec.bases.size(); ++i) {
    const auto base_cells = std::ranges::equal_range(cells, i, {}, &SweepCell::base_index);
    const std::string& title = spec.bases[i].title;
    titles.push_back(title.empty() ? find_common_text(base_cells, format_dataset_title) : title);
  }
  if (titles.size() == 1) return titles;
  const auto are_distinct = [&] {
    const std::set<std::string> distinct_titles(titles.begin(), titles.end());
    return distinct_titles.size() == titles.size() && !distinct_titles.contains("");
  };
  if (are_distinct()) return titles;
  for (size_t i = 0; const SweepBase& base : spec.bases)
    titles[i++] = base.title.empty() ? base.name : base.title;
  if (are_distinct()) return titles;
  throw_user_error("the bases are named {}. Give each a different `name`.", titles);
}

std::vector<std::string> make_protocol_notes(const SweepSpec& spec,
                                             std::span<const SweepCell> cells) {
  std::vector<std::string> notes;
  if (spec.splits) notes.push_back(format_splits_note(*spec.splits));
  if (spec.uses_pseudo_unknowns) {
    notes.emplace_back(
        spec.splits ? "In a split, each known class in turn is the pseudo-unknown class, and the "
                      "unknown classes are not used. The mean over splits uses all classes."
                    : "A seed's value is its mean over the known classes, each in turn as the "
                      "pseudo-unknown class. The classes in split.unknown are not used.");
  }
  if (!spec.paper_datasets.empty() && std::ranges::none_of(cells, &SweepCell::paper_dataset)) {
    notes.emplace_back(
        "The published values are omitted: this is not the paper's complete dataset and split.");
  }
  std::vector<std::string> base_names;
  for (const SweepBase& base : spec.bases) {
    if (!base.name.empty()) base_names.push_back(base.name);
  }
  const char* separator = base_names.empty() ? "" : " on ";
  notes.push_back(fmt::format("Sweep: {}{}{}.", spec.name, separator, fmt::join(base_names, "; ")));
  return notes;
}

std::string make_table_label(const SweepSpec& spec) {
  std::string label = spec.name;
  for (const SweepBase& base : spec.bases) {
    if (!base.name.empty()) label += "-" + std::filesystem::path(base.name).stem().string();
  }
  return label;
}

std::string format_overrides(const ConfigNode& overrides) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : overrides.flatten())
    pairs.push_back(fmt::format("{}={}", key, value));
  return fmt::to_string(fmt::join(pairs, ", "));
}

}  // namespace osgar::sweep
