#include "data/readers/cad_labels.h"

#include "base/log.h"
#include "base/strings.h"
#include "data/readers/cad_annotations.h"
#include "osgar/base/error.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
using io::PickleValue;
namespace {

constexpr std::string_view kFiveClassSources =
    "the directory of the original Collective Activity Dataset (seq01/annotations.txt, ...) or of "
    "Social-CAD (1_annotations.txt, ...; social_CAD.zip at "
    "github.com/mahsaep/Social-human-activity-understanding-and-grouping)";

std::vector<VideoEntry> list_label_files(const fs::path& directory) {
  const std::vector<VideoEntry> original_files = list_annotation_files(directory);
  return original_files.empty() ? list_social_cad_files(directory) : original_files;
}

/// Returns the five-class label directory: `labels_path` if set, or one under `root` or `path`.
std::optional<fs::path> find_label_directory(const fs::path& labels_path, const fs::path& path,
                                             const fs::path& root) {
  const auto has_labels = [&](const fs::path& directory) {
    // Volleyball's release may be a sibling directory, and has annotations.txt files too.
    const fs::path parent = directory.parent_path();
    const bool is_other_dataset =
        directory.filename() == "videos" && parent != root && path_exists(parent / "joints");
    return !is_other_dataset && !list_label_files(directory).empty();
  };
  if (!labels_path.empty())
    return find_directory("data.labels", labels_path, kFiveClassSources, has_labels);
  for (const fs::path& search_root : {root, path}) {
    const std::vector<fs::path> matches = search_directories(search_root, has_labels);
    if (matches.empty()) continue;
    return get_unique_match(matches, "data.labels", search_root, kFiveClassSources);
  }
  return std::nullopt;
}

void configure_five_class_labels(ComposerRelease& release, const fs::path& directory) {
  release.label_files = list_label_files(directory);
  release.missing_labels_hint = fmt::format("Add its annotation file to {}", directory.string());
  release.read_labels = [](const VideoEntry& label_file) {
    return vote_cad_labels(label_file.name, read_cad_frames(label_file));
  };
}

/// Reads the labels of `clips`, a dict: key frame -> {"group_activity": class, ...}.
ClipLabels read_merged_labels(const PickleValue& clips) {
  ClipLabels labels;
  for (const auto& [key_frame, clip] : clips.get_entries()) {
    const PickleValue activity = clip["group_activity"];
    const int64_t label = activity.to_int();
    if (label < 0 || label >= std::ssize(kCadMergedClasses)) {
      activity.throw_invalid_value(fmt::format("is {}, but must be 0 to 3. Set data.labels to {}.",
                                               label, kFiveClassSources));
    }
    labels[key_frame.to_int()] = static_cast<int>(label);
  }
  return labels;
}

void configure_merged_labels(ComposerRelease& release, const DatasetOptions& options) {
  const fs::path file = release.root / kCadMergedLabelsFile;
  if (!path_exists(file)) {
    throw_file_error(release.root, "has clips but no labels. Set data.labels to {}.",
                     kFiveClassSources);
  }
  for (const std::string_view name : {"crossing", "walking"}) {
    if (find_name(options.unknown_classes, name)) {
      throw_file_error(file,
                       "merges crossing with walking, so {} cannot be an unknown class. "
                       "Set data.labels to {}.",
                       name, kFiveClassSources);
    }
  }
  std::map<std::string, PickleValue> sequences;
  for (const auto& [sequence_id, clips] : PickleValue::load(file).get_entries()) {
    release.label_files.push_back({std::to_string(sequence_id.to_int()), file});
    sequences.emplace(release.label_files.back().name, clips);
  }
  release.missing_labels_hint = fmt::format("Download {} again", kCadMergedLabelsFile);
  release.read_labels = [sequences](const VideoEntry& label_file) {
    return read_merged_labels(sequences.at(label_file.name));
  };
}

/// Returns the ids of the five-class `clips` whose merged label differs from the one in `file`.
std::vector<std::string> find_label_mismatches(std::span<const Clip> clips, const fs::path& file) {
  std::map<std::string, int> merged_labels;  // by clip id
  for (const auto& [sequence_id, sequence] : PickleValue::load(file).get_entries()) {
    const VideoEntry video{std::to_string(sequence_id.to_int()), file};
    for (const auto& [key_frame, label] : read_merged_labels(sequence))
      merged_labels[video.make_clip(key_frame).id] = label;
  }
  std::vector<std::string> clip_ids;
  for (const Clip& clip : clips) {
    const auto match = merged_labels.find(clip.id);
    if (match != merged_labels.end() && match->second != merge_cad_class(clip.label))
      clip_ids.push_back(clip.id);
  }
  return clip_ids;
}

/// Reports the clips whose five-class labels disagree with the release's `file`.
void compare_label_sources(Dataset& dataset, bool is_social_cad, const fs::path& file) {
  std::vector<std::string> clip_ids;
  try {
    clip_ids = find_label_mismatches(dataset.clips, file);
  } catch (const UserError& error) {  // the dataset does not depend on this file
    log::info("{}", error.what());    // notes are stored, so they contain no path
    dataset.notes.push_back(fmt::format(
        "The labels were not compared with those in {}, which is invalid.", kCadMergedLabelsFile));
  }
  const std::string title =
      fmt::format("Clips whose class differs from that in {}, after merging crossing with walking",
                  kCadMergedLabelsFile);
  add_dataset_note(dataset, title, clip_ids);
  // The original annotations can differ too, since merging changes the majority in some frames.
  if (clip_ids.empty() || !is_social_cad) return;
  dataset.warnings.push_back(
      {"cad_label_mismatch",
       fmt::format(
           "Social-CAD's labels differ from those in {} for {} of {} clips. To compare with "
           "published results, set data.labels to the original annotations.",
           kCadMergedLabelsFile, clip_ids.size(), dataset.clips.size())});
}

}  // namespace

Dataset read_labeled_cad_release(ComposerRelease release, const fs::path& path,
                                 const fs::path& labels_path, const TestVideos& test_videos,
                                 const DatasetOptions& options) {
  const std::optional<fs::path> label_directory =
      find_label_directory(labels_path, path, release.root);
  if (label_directory) {
    configure_five_class_labels(release, *label_directory);
  } else {
    configure_merged_labels(release, options);
  }
  Dataset dataset = read_composer_release(release, test_videos, options);
  dataset.classes = label_directory ? kCadClasses : kCadMergedClasses;
  if (!label_directory) {
    dataset.notes.emplace_back(
        "Four classes: moving merges crossing and walking. Set data.labels for five.");
    return dataset;
  }
  const bool is_social_cad = list_annotation_files(*label_directory).empty();
  dataset.notes.push_back(fmt::format("Five classes, from {} annotations.",
                                      is_social_cad ? "Social-CAD's" : "the original"));
  const fs::path merged_file = release.root / kCadMergedLabelsFile;
  if (path_exists(merged_file)) compare_label_sources(dataset, is_social_cad, merged_file);
  return dataset;
}

}  // namespace osgar::data
