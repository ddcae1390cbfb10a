#include "data/readers/pyskl_clips.h"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
using io::PickleValue;
namespace {

constexpr std::string_view kPickleDescription = "a PYSKL annotation file (.pkl)";

/// The annotations of all pickles.
struct AnnotationSet {
  std::vector<PickleValue> annotations;
  std::vector<std::string> origins;  // per annotation: the name of its pickle or its subdirectory
  std::optional<PickleValue> splits;
};

using TestFlags = std::map<std::string, bool>;  // by clip ID; omits the clips of other splits

std::vector<fs::path> list_pickles(const fs::path& directory) {
  std::vector<fs::path> files = list_directory(directory);
  std::erase_if(files, [](const auto& file) { return !has_extension(file, {".pkl", ".pickle"}); });
  return files;
}

/// Returns `path`, or the pickles in that directory, or else those in its subdirectories.
std::vector<fs::path> find_pickles(const fs::path& path) {
  require_path("data.path", path, kPickleDescription);
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files = list_pickles(path);
  if (!files.empty()) return files;
  for (const fs::path& directory : list_subdirectories(path))
    std::ranges::move(list_pickles(directory), std::back_inserter(files));
  return files;
}

/// Reads pickles that each contain a dict with `annotations`, a list of them, or a single one.
AnnotationSet load_annotations(const fs::path& path) {
  const std::vector<fs::path> files = find_pickles(path);
  if (files.empty()) get_unique_match(files, "data.path", path, kPickleDescription);
  AnnotationSet set;
  for (const fs::path& file : files) {
    const PickleValue root = PickleValue::load(file);
    if (root.is_dict() && root.find("keypoint")) {
      set.annotations.push_back(root);
    } else {
      std::ranges::move((root.is_dict() ? root["annotations"] : root).get_items(),
                        std::back_inserter(set.annotations));
      if (root.is_dict()) set.splits = root.find("split");
    }
    // A pickle with splits is a complete dataset.
    if (set.splits) get_unique_match(files, "data.path", path, kPickleDescription);
    const fs::path subdirectory = file.lexically_relative(path).parent_path();
    set.origins.resize(set.annotations.size(), subdirectory.empty() ? file.stem() : subdirectory);
  }
  return set;
}

std::string read_clip_id(const PickleValue& annotation) {
  const bool uses_file_name = !annotation.find("frame_dir") && annotation.find("filename");
  return annotation[uses_file_name ? "filename" : "frame_dir"].to_string();
}

/// Applies the video pattern, or returns the first component of the path `id`, without `./`.
std::string get_video_name(const std::string& id, const PysklClipConfig& config) {
  if (config.video_pattern) return config.video_pattern->extract_video_name(id);
  const size_t start = id.starts_with("./") || id.starts_with(".\\") ? 2 : 0;
  return id.substr(start, id.find_first_of("/\\", start + 1) - start);
}

std::set<std::string> read_stored_split(const PickleValue& splits, std::string_view key,
                                        std::string_view name, bool is_required) {
  std::vector<std::string> split_names;
  for (const auto& entry : splits.get_entries()) split_names.push_back(entry.first.to_string());
  const std::optional<int> index = find_name(split_names, name);
  if (!index && !is_required) return {};
  if (!index) {
    splits.throw_invalid_value(fmt::format("has no \"{}\". Set data.{}. {}", name, key,
                                           format_choices(name, split_names)));
  }
  std::set<std::string> ids;
  for (const PickleValue& id : splits[split_names[*index]].get_items()) ids.insert(id.to_string());
  return ids;
}

/// Returns the IDs of the split `name`, the value of `key`. Without stored splits, these are the
/// clips whose origin has `name` as a word, such as `ntu_train`.
std::set<std::string> read_split(const AnnotationSet& set, const fs::path& path,
                                 std::string_view key, std::string_view name, bool is_required) {
  if (set.splits) return read_stored_split(*set.splits, key, name, is_required);
  const auto join_words = [](std::string_view text) {
    return fmt::format("_{}_", fmt::join(split_text(normalize_name(text), "_."), "_"));
  };
  std::set<std::string> ids;
  for (size_t i = 0; i < set.annotations.size(); ++i) {
    if (join_words(set.origins[i]).find(join_words(name)) != std::string::npos)
      ids.insert(read_clip_id(set.annotations[i]));
  }
  if (!ids.empty() || !is_required) return ids;
  throw_file_error(path,
                   "has no splits, and no pickle or subdirectory named \"{}\". Set "
                   "data.test_videos, or data.{} to such a name in the directory data.path.",
                   name, key);
}

TestFlags assign_by_split(const AnnotationSet& set, const PysklClipConfig& config,
                          bool includes_test_clips) {
  TestFlags test_flags;
  for (const auto& id : read_split(set, config.path, "train_split", config.train_split, true))
    test_flags[id] = false;
  for (const auto& id :
       read_split(set, config.path, "test_split", config.test_split, includes_test_clips)) {
    if (test_flags.emplace(id, true).second) continue;
    throw_file_error(
        config.path,
        R"(has {} in both "{}" and "{}". Choose disjoint data.train_split and data.test_split.)",
        quote_text(id), config.train_split, config.test_split);
  }
  return test_flags;
}

TestFlags assign_by_video(const AnnotationSet& set, const PysklClipConfig& config) {
  std::map<std::string, bool> found_flags;  // by normalized test video name
  for (const std::string& name : config.test_videos) found_flags[normalize_name(name)] = false;
  TestFlags test_flags;
  for (const PickleValue& annotation : set.annotations) {
    const std::string id = read_clip_id(annotation);
    const auto entry = found_flags.find(normalize_name(get_video_name(id, config)));
    test_flags[id] = entry != found_flags.end();
    if (entry != found_flags.end()) entry->second = true;
  }
  for (const std::string& name : config.test_videos) {
    if (found_flags[normalize_name(name)]) continue;
    throw_user_error(
        "data.test_videos has {}, which is the video of no clip. Correct it or data.video_pattern.",
        quote_text(name));
  }
  return test_flags;
}

/// Returns the class index of each annotation, whose label is an integer.
std::vector<int> read_integer_labels(std::span<const PickleValue> annotations,
                                     std::vector<std::string>& classes) {
  const int64_t named_class_count = std::ssize(classes);
  std::map<int64_t, int> indices;  // by label
  for (int index = 0; index < named_class_count; ++index) indices[index] = index;
  for (const PickleValue& annotation : annotations) {
    const PickleValue label = annotation["label"];
    if (!indices.emplace(label.to_int(), 0).second || named_class_count == 0) continue;
    label.throw_invalid_value(
        fmt::format("is {}, but data.classes names only 0 to {}. Name every class.", label.to_int(),
                    named_class_count - 1));
  }
  for (int next_index = 0; auto& [label, index] : indices) {
    index = next_index++;
    if (named_class_count == 0) classes.push_back(std::to_string(label));
  }
  std::vector<int> labels;
  for (const PickleValue& annotation : annotations)
    labels.push_back(indices[annotation["label"].to_int()]);
  return labels;
}

/// Returns the class index of each annotation, whose label is a class name.
std::vector<int> read_text_labels(std::span<const PickleValue> annotations,
                                  std::vector<std::string>& classes) {
  std::vector<std::string> names;
  for (const PickleValue& annotation : annotations)
    names.emplace_back(trim_whitespace(annotation["label"].to_string()));
  if (classes.empty()) classes = list_distinct_classes(names);
  std::map<std::string, int> indices;  // by normalized name
  for (int index = 0; const std::string& name : classes) indices[normalize_name(name)] = index++;
  std::vector<int> labels;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto entry = indices.find(normalize_name(names[i]));
    if (entry == indices.end()) {
      annotations[i]["label"].throw_invalid_value(
          fmt::format("is {}, which data.classes lacks. Name every class.", quote_text(names[i])));
    }
    labels.push_back(entry->second);
  }
  return labels;
}

void check_videos_disjoint(std::span<const Clip> clips, const fs::path& path) {
  std::map<std::string_view, const Clip*> first_clips;
  for (const Clip& clip : clips) {
    const Clip& first_clip = *first_clips.emplace(clip.video_name, &clip).first->second;
    if (first_clip.is_test == clip.is_test) continue;
    throw_file_error(path,
                     "video {} has both a training clip and a test clip ({} and {}), which would "
                     "inflate the results. Put all clips of a video in one subset, or correct the "
                     "video names with data.video_pattern.",
                     quote_text(clip.video_name), quote_text(first_clip.id), quote_text(clip.id));
  }
}

}  // namespace

std::vector<PickleValue> list_pyskl_clips(const PysklClipConfig& config,
                                          const DatasetOptions& options, Dataset& dataset) {
  const AnnotationSet set = load_annotations(config.path);
  if (options.is_unlabeled) {
    dataset.classes = {std::string(kUnlabeledClass)};
    for (const PickleValue& annotation : set.annotations) {
      const std::string id = read_clip_id(annotation);
      dataset.clips.push_back({id, get_video_name(id, config)});
    }
    return set.annotations;
  }
  const TestFlags test_flags = config.test_videos.empty()
                                   ? assign_by_split(set, config, options.includes_test_clips)
                                   : assign_by_video(set, config);
  dataset.classes = config.classes;
  const bool has_text_labels = !set.annotations.empty() && set.annotations[0]["label"].is_text();
  const std::vector<int> labels = has_text_labels
                                      ? read_text_labels(set.annotations, dataset.classes)
                                      : read_integer_labels(set.annotations, dataset.classes);
  check_class_count(dataset.classes.size());

  std::vector<PickleValue> selected_annotations;
  std::vector<std::string> unassigned_ids;
  TestFlags unmatched_ids = test_flags;
  for (size_t i = 0; i < set.annotations.size(); ++i) {
    const std::string id = read_clip_id(set.annotations[i]);
    unmatched_ids.erase(id);
    const auto flag_entry = test_flags.find(id);
    if (flag_entry == test_flags.end()) {
      unassigned_ids.push_back(id);
    } else if (options.includes_test_clips || !flag_entry->second) {
      dataset.clips.push_back({id, get_video_name(id, config), labels[i], flag_entry->second});
      selected_annotations.push_back(set.annotations[i]);
    }
  }
  check_videos_disjoint(dataset.clips, config.path);
  std::vector<std::string> unannotated_ids;
  for (const auto& entry : unmatched_ids) unannotated_ids.push_back(entry.first);
  add_dataset_note(dataset, "Skipped clips in neither split", unassigned_ids);
  add_dataset_warning(dataset, "skipped_clips", "Skipped clips in a split but with no annotation",
                      unannotated_ids);
  if (!config.video_pattern) check_video_count(dataset);
  return selected_annotations;
}

}  // namespace osgar::data
