#include "sweep/cell_data.h"

#include <fmt/ranges.h>

#include <set>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/strings.h"
#include "io/hf_hub.h"
#include "osgar/base/error.h"
#include "run/model_init.h"

namespace osgar::sweep {
namespace {

using KeyValues = std::map<std::string, std::string>;

/// Tolerates clips that are missing from a complete dataset because no person was detected.
constexpr double kMinClipFraction = 0.99;
constexpr size_t kMaxSplitCellCount = 10'000;  // rows times class splits, for one dataset

KeyValues select_sections(KeyValues values, std::initializer_list<std::string_view> sections) {
  std::erase_if(values, [&](const auto& entry) {
    return std::ranges::count(sections, split_text(entry.first, ".")[0]) == 0;
  });
  return values;
}

/// Returns the keys that determine how the data is read and split, independent of its location.
KeyValues get_data_protocol(const run::Config& config) {
  KeyValues protocol = select_sections(config.get_identity(), {"data", "split"});
  protocol.erase("data.coordinates_1080p");  // describes the files, not the protocol
  protocol.erase("data.image_size");
  const ConfigNode* labels = config.resolved_settings.find("data.labels");
  // CAD needs data.labels for the paper's classes, but for Volleyball it selects corrected labels.
  if (labels != nullptr && !labels->text.empty() && config.get_text("data.format") != "cad")
    protocol["data.labels"] = labels->text;
  return protocol;
}

const PaperDataset* find_paper_dataset(const SweepSpec& spec, const run::Config& config,
                                       const data::Dataset& dataset) {
  if (spec.splits) return nullptr;
  for (const PaperDataset& paper : spec.paper_datasets) {
    if (get_data_protocol(run::read_config(paper.config)) != get_data_protocol(config)) continue;
    std::set<std::string_view> video_names;
    for (const data::Clip& clip : dataset.clips) video_names.insert(clip.video_name);
    const auto clip_fraction = metrics::divide_counts(std::ssize(dataset.clips), paper.clip_count);
    if (clip_fraction < kMinClipFraction || clip_fraction > 1 / kMinClipFraction) continue;
    if (std::ssize(video_names) == paper.video_count) return &paper;
  }
  return nullptr;
}

/// Returns a hash of the pretrained weights of `model`, or an empty string if it has none.
std::string hash_pretrained_weights(const run::Config& config, const inference::Model& model) {
  const std::string& weights_source = config.model.get_backbone().weights_path;
  if (config.train.init_from.empty()) {
    if (weights_source.empty()) return "";
    // A download is immutable under its name, which is part of the run's identity.
    const auto compute_hash = weights_source.starts_with("hf:") ? hash_file_sample : hash_file;
    return fmt::format("{:016x}", compute_hash(io::fetch_model(weights_source, "model.weights")));
  }
  uint64_t hash = 0;
  for (const inference::EnsembleMember& member : model.members) {
    for (const at::Tensor& weight : member.network->parameters()) {
      hash = hash_combine(hash,
                          std::as_bytes(std::span(weight.const_data_ptr<float>(), weight.numel())));
    }
  }
  return fmt::format("{:016x}", hash);
}

SweepCell replace_settings(SweepCell cell, const ConfigNode& new_settings) {
  ConfigNode settings = cell.config.resolved_settings;
  settings.merge(new_settings);
  cell.config = run::read_config(settings);
  return cell;
}

/// Returns `cell` with the subset that the sweep evaluates on. Throws UserError if its `split`
/// section conflicts with the sweep's.
SweepCell select_evaluation_subset(const SweepSpec& spec, const SweepCell& cell) {
  const std::string& pseudo_unknown_class = cell.config.split.pseudo_unknown_class;
  if (!pseudo_unknown_class.empty() && (spec.uses_pseudo_unknowns || spec.splits)) {
    throw_user_error("split.stand_in={} conflicts with the sweep's {}. Remove one.",
                     pseudo_unknown_class, spec.uses_pseudo_unknowns ? "stand_ins" : "splits");
  }
  if (spec.splits && spec.rows[cell.row_index].own_settings.find("split.unknown") != nullptr)
    throw_user_error("the sweep's splits would replace the row's split.unknown. Remove one.");
  if (!spec.uses_pseudo_unknowns) return cell;
  ConfigNode settings;
  settings.set("split.evaluate_on", ConfigNode::make_scalar("validation"));
  return replace_settings(cell, settings);
}

std::set<std::string> list_classes(const data::Dataset& dataset,
                                   std::span<const size_t> clip_indices) {
  std::set<std::string> class_names;
  for (const size_t i : clip_indices) class_names.insert(dataset.classes[dataset.clips[i].label]);
  return class_names;
}

/// Returns the classes with a clip outside of the evaluated videos of `split`.
std::set<std::string> list_trainable_classes(const data::Dataset& dataset,
                                             const data::Split& split) {
  std::set<std::string> holdout_videos;
  if (split.evaluate_on == data::EvaluationSubset::kValidation)
    holdout_videos.insert(split.validation_videos.begin(), split.validation_videos.end());
  std::set<std::string> class_names;
  for (const data::Clip& clip : dataset.clips) {
    if (!clip.is_test && !holdout_videos.contains(clip.video_name))
      class_names.insert(dataset.classes[clip.label]);
  }
  return class_names;
}

/// Holds the classes from which the splits of one cell are drawn.
struct ClassPool {
  std::vector<ClassNames> groups = {};  // each can be unknown
  ClassNames trainable_classes = {};
  ClassNames untrainable_classes = {};  // they are ignored wherever they are not unknown
  ClassNames unevaluated_classes = {};  // they are never unknown
};

ClassPool make_class_pool(const SweepSpec& spec, const run::Config& config,
                          const data::Dataset& dataset) {
  const data::Split split = data::make_split(dataset, config.split);
  const std::set<std::string> trainable_classes = list_trainable_classes(dataset, split);
  const std::set<std::string> evaluated_classes = list_classes(dataset, split.test_indices);
  ClassNames class_names = split.known_classes;
  std::ranges::copy(split.unknown_classes, std::back_inserter(class_names));
  ClassPool pool;
  for (const std::string& name : class_names) {
    (trainable_classes.contains(name) ? pool.trainable_classes : pool.untrainable_classes)
        .push_back(name);
  }
  for (const ClassNames& group : group_mirrored_classes(class_names)) {
    const auto is_evaluated = [&](const auto& name) { return evaluated_classes.contains(name); };
    // With pseudo-unknown classes, the unknown ones are only excluded, so they need no clip.
    if (spec.uses_pseudo_unknowns || std::ranges::any_of(group, is_evaluated)) {
      pool.groups.push_back(group);
    } else {
      std::ranges::copy(group, std::back_inserter(pool.unevaluated_classes));
    }
  }
  return pool;
}

ClassNames subtract_classes(ClassNames class_names, const ClassNames& removed_classes) {
  std::erase_if(class_names,
                [&](const auto& name) { return std::ranges::count(removed_classes, name) > 0; });
  return class_names;
}

std::vector<SweepCell> expand_class_splits(const SweepSpec& spec, SweepCell cell,
                                           const data::Dataset& dataset, size_t row_count) {
  if (!spec.splits) return {cell};
  const ClassPool pool = make_class_pool(spec, cell.config, dataset);
  const std::vector<ClassNames> splits = draw_class_splits(*spec.splits, pool.groups);
  if (splits.empty()) throw_user_error("splits: no class has a clip to evaluate.");
  if (row_count * splits.size() > kMaxSplitCellCount) {
    throw_user_error("{} rows on {} class splits exceed {} configs. Use fewer rows or splits.",
                     row_count, splits.size(), kMaxSplitCellCount);
  }
  const auto add_note = [&](std::string_view text, const ClassNames& names) {
    if (!names.empty()) cell.notes.push_back(fmt::format("{}: {}.", text, fmt::join(names, ", ")));
  };
  add_note("Never unknown, since they have no clip to evaluate", pool.unevaluated_classes);
  add_note("Never known, since they have no training clip", pool.untrainable_classes);
  std::vector<SweepCell> cells;
  for (const ClassNames& unknown_classes : splits) {
    if (subtract_classes(pool.trainable_classes, unknown_classes).size() < 2) {
      throw_user_error(
          "splits: with {} unknown, fewer than 2 known classes remain. Lower "
          "splits.unknown_count, or use a dataset with more classes.",
          fmt::join(unknown_classes, ", "));
    }
    ClassNames ignored_classes = subtract_classes(pool.untrainable_classes, unknown_classes);
    std::ranges::copy(cell.config.split.ignored_classes, std::back_inserter(ignored_classes));
    ConfigNode settings;
    settings.set("split.unknown", ConfigNode::make_list(unknown_classes));
    settings.set("split.ignore", ConfigNode::make_list(ignored_classes));
    cells.push_back(replace_settings(cell, settings));
  }
  return cells;
}

/// Returns a copy of `cell` per known class with validation clips, as its pseudo-unknown class.
std::vector<SweepCell> expand_pseudo_unknowns(const SweepSpec& spec, const SweepCell& cell,
                                              const data::Dataset& dataset) {
  if (!spec.uses_pseudo_unknowns) return {cell};
  const data::Split split = data::make_split(dataset, cell.config.split);
  if (split.known_classes.size() < 3) {
    throw_user_error(
        "pseudo-unknown classes require 3 known classes (2 for training), but the split has {}. {}",
        split.known_classes.size(),
        spec.splits ? "Lower splits.unknown_count." : "List fewer classes in split.unknown.");
  }
  const std::set<std::string> evaluated_classes = list_classes(dataset, split.test_indices);
  std::vector<SweepCell> cells;
  for (const std::string& name : split.known_classes) {
    if (!evaluated_classes.contains(name)) continue;
    ConfigNode settings;
    settings.set("split.stand_in", ConfigNode::make_scalar(name));
    cells.push_back(replace_settings(cell, settings));
  }
  if (!cells.empty()) return cells;
  throw_user_error("the validation videos have no known clip. Set split.validation_videos.");
}

/// Logs the notes and warnings of `data` that are not in `logged_messages`, and adds them to it.
void log_new_messages(run::OpenSetData& data, std::set<std::string>& logged_messages) {
  const auto is_repeated = [&](const auto& text) { return !logged_messages.insert(text).second; };
  std::erase_if(data.notes, is_repeated);
  std::erase_if(data.warnings, [&](const auto& warning) { return is_repeated(warning.message); });
  run::log_data_messages(data);
}

/// Sets the fingerprint and the paper dataset of `cells`, which all read `dataset`.
void validate_cells(const SweepSpec& spec, const data::Dataset& dataset,
                    std::span<SweepCell> cells) {
  std::map<KeyValues, std::vector<SweepCell*>> cells_by_split;
  for (SweepCell& cell : cells)
    cells_by_split[select_sections(cell.config.resolved_settings.flatten(), {"split"})].push_back(
        &cell);
  std::set<std::string> logged_messages;
  std::map<std::pair<size_t, size_t>, std::string> weight_hashes;  // by base and row index
  for (const auto& [split_settings, split_cells] : cells_by_split) {
    const SweepCell& first_cell = *split_cells.front();
    run::OpenSetData data;
    run_with_cell_context(spec, first_cell,
                          [&] { data = run::make_open_set_data(first_cell.config, dataset); });
    log_new_messages(data, logged_messages);
    const std::string fingerprint = data.compute_fingerprint();
    const PaperDataset* paper_dataset = find_paper_dataset(spec, first_cell.config, dataset);
    for (SweepCell* cell : split_cells) {
      const auto [entry, is_new] = weight_hashes.try_emplace({cell->base_index, cell->row_index});
      std::string& weight_hash = entry->second;
      // Only the weights and the leakage check of train.init_from depend on the split.
      if (is_new || !cell->config.train.init_from.empty()) {
        run_with_cell_context(spec, *cell, [&] {
          weight_hash =
              hash_pretrained_weights(cell->config, run::initialize_model(cell->config, data));
        });
      }
      cell->fingerprint = fingerprint + weight_hash;
      cell->paper_dataset = paper_dataset;
    }
  }
}

/// As expand_cells(), for `row_cells` that all read the same dataset.
std::vector<SweepCell> expand_dataset_cells(const SweepSpec& spec,
                                            std::span<const SweepCell> row_cells) {
  data::Dataset dataset;
  run_with_cell_context(spec, row_cells[0],
                        [&] { dataset = run::read_dataset(row_cells[0].config); });
  std::vector<SweepCell> cells;
  for (const SweepCell& row_cell : row_cells) {
    run_with_cell_context(spec, row_cell, [&] {
      for (const SweepCell& cell : expand_class_splits(spec, row_cell, dataset, row_cells.size()))
        std::ranges::move(expand_pseudo_unknowns(spec, cell, dataset), std::back_inserter(cells));
    });
  }
  validate_cells(spec, dataset, cells);
  return cells;
}

/// Returns the values on which the clips of run::read_dataset() depend.
KeyValues make_dataset_key(const run::Config& config) {
  KeyValues key = select_sections(config.resolved_settings.flatten(), {"data"});
  key["input"] = fmt::to_string(fmt::underlying(config.model.get_backbone().input_spec.modality));
  key["subset"] = config.get_text("split.evaluate_on");
  return key;
}

}  // namespace

std::vector<SweepCell> expand_cells(const SweepSpec& spec, std::span<const SweepCell> row_cells) {
  std::map<KeyValues, std::vector<SweepCell>> cells_by_dataset;  // loads one dataset at a time
  for (const SweepCell& row_cell : row_cells) {
    run_with_cell_context(spec, row_cell, [&] {
      const SweepCell cell = select_evaluation_subset(spec, row_cell);
      cells_by_dataset[make_dataset_key(cell.config)].push_back(cell);
    });
  }
  std::vector<SweepCell> cells;
  for (const auto& [dataset_key, dataset_cells] : cells_by_dataset)
    std::ranges::move(expand_dataset_cells(spec, dataset_cells), std::back_inserter(cells));
  std::ranges::stable_sort(
      cells, {}, [](const SweepCell& cell) { return std::pair(cell.base_index, cell.row_index); });
  return cells;
}

}  // namespace osgar::sweep
