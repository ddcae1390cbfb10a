#include "run/unknown_data.h"

#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "base/strings.h"
#include "config/overrides.h"
#include "data/joint_map.h"
#include "osgar/base/error.h"
#include "osgar/data/formats.h"
#include "osgar/vision/frames.h"
#include "run/config_files.h"

namespace osgar::run {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void throw_unknown_data_error(const std::string& name, const UserError& error) {
  throw_user_error(error.get_code(), "unknown data {}: {}", quote_text(name), error.what());
}

/// Returns the file name of the source without its extension, or those of a list joined by `+`.
std::string make_source_name(const UnknownDataSource& source) {
  std::vector<std::string> stems;
  for (const std::string_view name :
       split_text(source.name_or_path, source.clip_format ? "" : ",")) {
    const fs::path path = fs::absolute(name).lexically_normal();
    stems.push_back((path.has_filename() ? path : path.parent_path()).stem().string());
  }
  return sanitize_utf8(fmt::to_string(fmt::join(stems, "+")));
}

struct UnknownDataReader {
  data::DatasetReader read_dataset;
  std::vector<std::string> ignored_classes = {};
};

UnknownDataReader configure_unknown_reader(const ConfigNode& settings) {
  ConfigSection root(settings);
  ConfigSection data_section = root.get_section("data");
  UnknownDataReader reader{data::configure_reader(data_section)};
  root.get_section("split").read("ignore", reader.ignored_classes);
  root.check_no_unread_keys();
  if (data_section.get_resolved_node().find("path") != nullptr &&
      settings.find("data.path") == nullptr)
    throw_user_error(ErrorCode::kUnknownDataPath, "data.path is not set.");
  return reader;
}

ConfigNode load_source_settings(const UnknownDataSource& source) {
  ConfigNode settings;
  if (source.clip_format) {
    settings.set("data.format", ConfigNode::make_scalar(*source.clip_format));
    settings.set("data.path", ConfigNode::make_scalar(fs::absolute(source.name_or_path)));
  } else {
    const ConfigNode config = load_config(source.name_or_path);
    for (const char* key : {"data", "split.ignore"}) {
      if (const ConfigNode* node = config.find(key)) settings.set(key, *node);
    }
    // The model determines these.
    for (const char* key : {"data.frames", "data.slots", "data.image_size"}) settings.erase(key);
  }
  settings.merge(parse_overrides(source.overrides));
  if (settings.find("data") == nullptr)
    throw_user_error("the config has no `data` section. Name a dataset's config.");
  return settings;
}

/// Converts every track of `dataset` to `layout`, and removes the people and clips left empty.
void convert_layout(data::Dataset& dataset, const data::Layout& layout) {
  if (dataset.layout.joints == layout.joints) return;
  const data::JointMap joint_map(dataset.layout.joints, layout.joints);
  if (!joint_map.get_missing_joints().empty()) {
    throw_user_error(
        "its joints ({}) do not determine the model's joints {}. Use a dataset that has them.",
        fmt::join(dataset.layout.joints, ", "), fmt::join(joint_map.get_missing_joints(), ", "));
  }
  for (data::Clip& clip : dataset.clips) {
    for (data::Track& person : clip.people) {
      const data::TrackView track(person.keypoints, dataset.layout.size());
      data::Keypoints keypoints;
      for (int64_t t = 0; t < track.get_frame_count(); ++t)
        std::ranges::copy(joint_map.convert_pose(track[t]), std::back_inserter(keypoints));
      person.keypoints = std::move(keypoints);
    }
    std::erase_if(clip.people, [](const data::Track& person) {
      return data::are_all_missing(person.keypoints);
    });
  }
  if (const size_t clip_count = std::erase_if(
          dataset.clips, [](const data::Clip& clip) { return clip.people.empty(); })) {
    dataset.warnings.push_back(
        {"skipped_clips",
         fmt::format("Skipped {} clips in which none of the model's joints is visible.",
                     clip_count)});
  }
  dataset.layout = layout;
  if (auto note = joint_map.format_note()) dataset.notes.push_back(std::move(*note));
}

/// Removes the clips of `ignored_classes` and, with a warning, those of `known_classes`.
void exclude_classes(data::Dataset& dataset, std::span<const std::string> ignored_classes,
                     std::span<const std::string> known_classes) {
  std::set<int> excluded_labels;
  for (const std::string& name : ignored_classes) {
    const std::optional<int> label = find_name(dataset.classes, name);
    if (!label) {
      throw_user_error("split.ignore has {}, which is not a class. {}", quote_text(name),
                       format_choices(name, dataset.classes));
    }
    excluded_labels.insert(*label);
  }
  // The numbers of unnamed classes mean nothing in another dataset.
  const auto is_number = [](const std::string& name) {
    return parse_number<int64_t>(name).has_value();
  };
  const bool has_names = !std::ranges::all_of(dataset.classes, is_number);
  if (!has_names)
    dataset.notes.emplace_back(
        "Its classes have no names (data.classes), so none was excluded as known.");
  std::vector<std::string> shared_classes;
  for (int label = 0; has_names && label < std::ssize(dataset.classes); ++label) {
    if (find_name(known_classes, dataset.classes[label]) && excluded_labels.insert(label).second)
      shared_classes.push_back(dataset.classes[label]);
  }
  std::erase_if(dataset.clips,
                [&](const data::Clip& clip) { return excluded_labels.contains(clip.label); });
  if (shared_classes.empty()) return;
  dataset.warnings.push_back({"unknown_data_overlap",
                              fmt::format("Excluded the classes that the model was trained on: {}.",
                                          fmt::join(shared_classes, ", "))});
}

class UnknownDatasetLoader {
 public:
  UnknownDatasetLoader(const inference::Model& model, const OpenSetData& data)
      : model_(model), data_(data) {}

  data::Dataset read_dataset(const UnknownDataConfig& config) const {
    ConfigNode settings = config.settings;
    if (config.is_clip_file && settings.find("data.layout") == nullptr)
      settings.set("data.layout", model_.shape.layout.to_config_node());
    const UnknownDataReader reader = configure_unknown_reader(settings);
    data::DatasetOptions options{.frame_count = model_.shape.frame_count,
                                 .modality = model_.get_input_spec().modality,
                                 .frame_source = frame_source_.get()};
    data::Dataset dataset;
    try {
      dataset = reader.read_dataset(options);
    } catch (const UserError& error) {
      if (!config.is_clip_file) throw;
      options.is_unlabeled = true;  // a file of clips needs neither labels nor splits
      dataset = reader.read_dataset(options);
      dataset.notes.push_back(fmt::format(
          "Read without labels, so no class was excluded as known. The cause: {}", error.what()));
    }
    if (dataset.is_synthetic) dataset.notes.emplace_back("It is synthetic data.");
    exclude_classes(dataset, reader.ignored_classes, model_.provenance.class_names);
    convert_layout(dataset, model_.shape.layout);
    // Repeating a single frame would make every clip static, which inflates the AUROC.
    check_model_compatibility(model_, dataset);
    return dataset;
  }

  /// Returns the clips of `dataset` except, with a warning, the run's known clips.
  Subset select_new_clips(data::Dataset& dataset) const {
    std::vector<size_t> indices(dataset.clips.size());
    std::iota(indices.begin(), indices.end(), 0);
    Subset subset = make_subset(dataset, indices);
    inference::ClipHashSet known_hashes = model_.provenance.clip_hashes;
    known_hashes.add_hashes(collect_known_test_hashes());
    const size_t known_count = std::erase_if(indices, [&](size_t i) {
      return known_hashes.contains(subset.fingerprints[i]) ||
             known_hashes.contains(subset.clip_id_hashes[i]);
    });
    if (indices.empty()) {
      throw_user_error(
          "every clip is ignored, of a known class, or one of the run's known clips. Use a dataset "
          "with other classes.");
    }
    if (known_count > 0) {
      dataset.warnings.push_back(
          {"unknown_data_overlap",
           fmt::format(
               "Excluded {} clips that the model was trained on, or that are evaluated as known.",
               known_count)});
      subset = make_subset(dataset, indices);
    }
    const int64_t max_count = model_.shape.max_person_count;
    if (const auto clip_count = std::ranges::count_if(
            indices, [&](size_t i) { return std::ssize(dataset.clips[i].people) > max_count; })) {
      dataset.notes.push_back(
          fmt::format("{} clips keep only the model's data.slots={} most visible people.",
                      clip_count, max_count));
    }
    return subset;
  }

 private:
  [[nodiscard]] std::vector<int64_t> collect_known_test_hashes() const {
    std::vector<int64_t> hashes;
    for (size_t i = 0; i < data_.test.labels.size(); ++i) {
      if (data_.test.labels[i] >= data_.shape.class_count) continue;
      hashes.insert(hashes.end(), {data_.test.fingerprints[i], data_.test.clip_id_hashes[i]});
    }
    if (hashes.empty()) throw_user_error("the run's data has no known clips to compare it with.");
    return hashes;
  }

  [[nodiscard]] Subset make_subset(const data::Dataset& dataset,
                                   std::span<const size_t> indices) const {
    Subset subset{.clips = batching::make_clip_tensors(
                      dataset, indices, std::vector(dataset.classes.size(), -1),
                      model_.shape.max_person_count, frame_source_, data_.shape.image_size)};
    subset.clips.actions.fill_(-1);  // another dataset's actions are not the model's
    subset.fingerprints = batching::compute_fingerprints(subset.clips);
    std::map<std::string, int64_t> video_indices;
    for (const size_t index : indices) {
      const data::Clip& clip = dataset.clips[index];
      subset.clip_ids.push_back(clip.id);
      subset.clip_id_hashes.push_back(batching::compute_clip_id_hash(dataset, clip));
      subset.video_indices.push_back(
          video_indices.try_emplace(clip.video_name, video_indices.size()).first->second);
    }
    return subset;
  }

  const inference::Model& model_;
  const OpenSetData& data_;
  std::shared_ptr<const data::FrameSource> frame_source_ =
      model_.get_input_spec().uses_rgb() ? vision::get_frame_source() : nullptr;
};

}  // namespace

std::vector<UnknownDataConfig> read_unknown_data_configs(
    std::span<const UnknownDataSource> sources) {
  std::vector<UnknownDataConfig> configs;
  std::set<std::string> names;
  for (const UnknownDataSource& source : sources) {
    const std::string base_name = make_source_name(source);
    std::string name = base_name;
    for (int number = 2; !names.insert(name).second; ++number)
      name = fmt::format("{}-{}", base_name, number);
    try {
      configs.push_back({name, load_source_settings(source), source.clip_format.has_value()});
      configure_unknown_reader(
          configs.back().settings);  // reports invalid keys before any data is read
    } catch (const UserError& error) {
      throw_unknown_data_error(name, error);
    }
  }
  return configs;
}

UnknownDataset load_unknown_dataset(const UnknownDataConfig& config, const inference::Model& model,
                                    OpenSetData& data) try {
  const UnknownDatasetLoader loader(model, data);
  data::Dataset dataset = loader.read_dataset(config);
  UnknownDataset result{config.name, loader.select_new_clips(dataset)};
  for (const std::string& note : dataset.notes) data.notes.push_back(config.name + ": " + note);
  for (const Warning& warning : dataset.warnings)
    data.warnings.push_back({warning.code, config.name + ": " + warning.message});
  return result;
} catch (const UserError& error) {
  throw_unknown_data_error(config.name, error);
}

}  // namespace osgar::run
