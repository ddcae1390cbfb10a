#include "data/readers/composer.h"

#include <fmt/ranges.h>

#include "base/output_guard.h"
#include "base/parallel.h"
#include "base/strings.h"
#include "osgar/base/error.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
using io::PickleValue;
namespace {

constexpr size_t kUnlabeledClipTolerance = 10;

struct ClipFile {
  fs::path path;
  int64_t key_frame = 0;
  bool has_missing_frames = false;
};

void read_frame(const PickleValue& array, int64_t frame_index, int64_t frame_count, Clip& clip) {
  const std::vector<int64_t>& shape = array.get_shape();
  if (!shape.empty() && shape[0] == 0) return;
  if (shape.size() != 3 || shape[0] > kMaxPersonCount || shape[1] != kComposerJointCount ||
      shape[2] < 2 || shape[2] > 3) {
    array.throw_invalid_value(
        fmt::format("has shape ({}), but must be (people, 17, 3), with at most {} people. "
                    "Download the file again.",
                    fmt::join(shape, ", "), kMaxPersonCount));
  }
  while (std::ssize(clip.people) < shape[0])
    clip.people.push_back(make_missing_track(frame_count, kComposerJointCount));
  const std::vector<float> values = array.to_vector<float>();
  const int64_t stride = kComposerJointCount * shape[2];
  for (int64_t n = 0; n < shape[0]; ++n) {
    set_pose(clip.people[n], frame_index, std::span(values).subspan(n * stride, stride), shape[2]);
  }
}

void read_people(ClipFile& file, const std::vector<int64_t>& offsets, Clip& clip) {
  const PickleValue dict = PickleValue::load(file.path);
  const std::map<int64_t, PickleValue> arrays_by_frame = index_by_frame(dict);
  int64_t found_frame_count = 0;
  for (int64_t t = 0; t < std::ssize(offsets); ++t) {
    if (const auto frame_entry = arrays_by_frame.find(file.key_frame + offsets[t]);
        frame_entry != arrays_by_frame.end()) {
      read_frame(frame_entry->second, t, std::ssize(offsets), clip);
      ++found_frame_count;
    }
  }
  if (found_frame_count == 0 && !arrays_by_frame.empty()) {
    dict.throw_invalid_value(
        fmt::format("has frames {} to {}, but none of {} to {}, as its name requires. "
                    "Download the file again.",
                    arrays_by_frame.begin()->first, arrays_by_frame.rbegin()->first,
                    file.key_frame + offsets.front(), file.key_frame + offsets.back()));
  }
  file.has_missing_frames = found_frame_count < std::ssize(offsets);
}

void read_keypoints(std::vector<ClipFile>& files, const std::vector<int64_t>& offsets,
                    Dataset& dataset) {
  parallel_for_each(files.size(),
                    [&](size_t i) { read_people(files[i], offsets, dataset.clips[i]); });
  std::vector<std::string> incomplete_ids;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].has_missing_frames) incomplete_ids.push_back(dataset.clips[i].id);
  }
  add_dataset_note(dataset, "Clips with a missing frame, read as empty", incomplete_ids);
}

/// Reads the pickle at `path`, a dict: (video, key frame) -> frame -> boxes. A person's index is
/// the row index, as in the action pickle.
void read_box_tracks(const fs::path& path, Dataset& dataset) {
  if (!path_exists(path)) {
    throw_file_error(path, "does not exist, but the model requires its boxes. Download it again.");
  }
  const auto clip_boxes = index_by_clip_id(PickleValue::load(path));
  for (Clip& clip : dataset.clips) {
    if (!clip_boxes.contains(clip.id)) continue;
    for (const auto& [row_index, boxes] :
         read_normalized_boxes(clip_boxes.at(clip.id), clip.width, clip.height)) {
      clip.people.resize(row_index + 1,
                         make_missing_track(dataset.frame_count, dataset.layout.size()));
      for (int64_t t = 0; t < dataset.frame_count; ++t) {
        const auto match = boxes.find(clip.video_ref.frame_numbers[t]);
        if (match != boxes.end()) set_pose(clip.people.back(), t, match->second.get_corners());
      }
    }
  }
}

std::string_view get_clip_directory_name(InputModality modality) {
  return modality == InputModality::kKeypoints ? "joints" : "videos";
}

/// Returns the key frame of a clip's pickle, or of its frame directory for an RGB `modality`.
std::optional<uint32_t> parse_key_frame(const fs::path& path, InputModality modality) {
  const bool is_clip = modality == InputModality::kKeypoints
                           ? has_extension(path, {".pickle", ".pkl"})
                           : fs::is_directory(path);
  return is_clip ? parse_number<uint32_t>(path.stem().native()) : std::nullopt;
}

/// Adds a clip without people to `dataset` for each labeled file, and returns those files.
std::vector<ClipFile> list_clips(const ComposerRelease& release,
                                 const std::vector<VideoEntry>& videos, InputModality modality,
                                 Dataset& dataset) {
  std::vector<ClipFile> files;
  std::vector<std::string> unlabeled_ids;
  std::vector<std::string> missing_file_ids;
  for (const VideoEntry& video : videos) {
    const VideoEntry* label_file = find_video(release.label_files, video.name);
    if (label_file == nullptr) {
      throw_file_error(video.path, "this video has no labels. {}, or remove the directory.",
                       release.missing_labels_hint);
    }
    const ClipLabels labels = release.read_labels(*label_file);
    ClipLabels unmatched_labels = labels;
    const fs::path video_directory = release.root / "videos" / video.name;
    const size_t previous_unlabeled_count = unlabeled_ids.size();
    for (const fs::path& path : list_directory(video.path)) {
      const auto key_frame = parse_key_frame(path, modality);
      if (!key_frame) continue;
      if (labels.contains(*key_frame)) {
        Clip& clip = dataset.clips.emplace_back(video.make_clip(*key_frame, labels.at(*key_frame)));
        const fs::path frame_directory = modality == InputModality::kKeypoints
                                             ? video_directory / fmt::to_string(*key_frame)
                                             : path;
        clip.video_ref = make_video_ref(frame_directory, *key_frame, release.frame_offsets);
        files.push_back({path, *key_frame});
        unmatched_labels.erase(*key_frame);
      } else {
        unlabeled_ids.push_back(video.make_clip(*key_frame).id);
      }
    }
    const size_t unlabeled_count = unlabeled_ids.size() - previous_unlabeled_count;
    if (unlabeled_count > std::max(kUnlabeledClipTolerance, labels.size() / 5)) {
      throw_file_error(
          label_file->path,
          "has no label for {} files of {}, so it may be truncated. Restore it or remove them.",
          unlabeled_count, video.path.string());
    }
    for (const auto& [key_frame, label] : unmatched_labels)
      missing_file_ids.push_back(video.make_clip(key_frame).id);
  }
  const std::string location = fmt::format("file in {}/", get_clip_directory_name(modality));
  add_dataset_warning(dataset, "skipped_clips", "Skipped clips with a label but no " + location,
                      missing_file_ids);
  add_dataset_warning(dataset, "skipped_clips",
                      "Skipped clips with a " + location + " but no label", unlabeled_ids);
  return files;
}

/// Sets the actions of `clip` from `id_array`, [N, 1] in keypoint row order; 0 is no action.
void set_actions(const PickleValue& id_array, int64_t action_count, Clip& clip) {
  const std::vector<int64_t> action_ids = id_array.to_vector<int64_t>();
  const auto is_valid = [&](int64_t id) { return id >= 0 && id <= action_count; };
  if (id_array.get_shape().empty() || id_array.get_shape()[0] != std::ssize(action_ids) ||
      !std::ranges::all_of(action_ids, is_valid)) {
    id_array.throw_invalid_value(
        fmt::format("must contain one action per person, from 0 to {}. Restore or remove the file.",
                    action_count));
  }
  for (size_t n = 0; n < std::min(action_ids.size(), clip.people.size()); ++n) {
    clip.people[n].action = static_cast<int>(action_ids[n]) - 1;
  }
}

/// Reads the pickle at `path`, a dict: (video, key frame) -> frame -> action ids.
void read_actions(const fs::path& path, const std::vector<ClipFile>& files, Dataset& dataset) {
  const auto clip_actions = index_by_clip_id(PickleValue::load(path));
  std::vector<std::string> missing_action_ids;
  for (size_t i = 0; i < files.size(); ++i) {
    Clip& clip = dataset.clips[i];
    std::map<int64_t, PickleValue> arrays_by_frame;
    if (clip_actions.contains(clip.id)) arrays_by_frame = index_by_frame(clip_actions.at(clip.id));
    if (const auto frame_entry = arrays_by_frame.find(files[i].key_frame);
        frame_entry != arrays_by_frame.end()) {
      set_actions(frame_entry->second, std::ssize(dataset.actions), clip);
    } else {
      missing_action_ids.push_back(clip.id);
    }
  }
  add_dataset_note(dataset, "Clips with no person actions", missing_action_ids);
}

}  // namespace

std::map<int64_t, PickleValue> index_by_frame(const PickleValue& dict) {
  std::map<int64_t, PickleValue> arrays_by_frame;
  for (auto& [key, value] : dict.get_entries()) {
    const auto parsed_key = key.is_text() ? parse_number<int64_t>(key.to_string()) : std::nullopt;
    arrays_by_frame.emplace(parsed_key ? *parsed_key : key.to_int(), std::move(value));
  }
  return arrays_by_frame;
}

std::map<std::string, PickleValue> index_by_clip_id(const PickleValue& dict) {
  std::map<std::string, PickleValue> clip_values;
  for (auto& [key, value] : dict.get_entries()) {
    clip_values.emplace(fmt::format("{}/{}", key[0].to_int(), key[1].to_int()), std::move(value));
  }
  return clip_values;
}

TrackBoxes read_normalized_boxes(const PickleValue& frame_dict, float frame_width,
                                 float frame_height) {
  TrackBoxes boxes;
  for (const auto& [frame_number, array] : index_by_frame(frame_dict)) {
    const std::vector<float> coordinates = array.to_vector<float>();
    if (coordinates.size() % 4 != 0 || coordinates.size() > 4 * kMaxPersonCount) {
      array.throw_invalid_value(fmt::format("has {} values; expected [N <= {}, 4].",
                                            coordinates.size(), kMaxPersonCount));
    }
    for (size_t i = 0; i < coordinates.size(); i += 4) {
      const Box box{coordinates[i + 1], coordinates[i], coordinates[i + 3], coordinates[i + 2]};
      if (box.get_width() > 0)
        boxes[static_cast<int64_t>(i / 4)][frame_number] = box.scale_by(frame_width, frame_height);
    }
  }
  return boxes;
}

fs::path find_composer_release(const fs::path& path, std::string_view description,
                               const DirectoryPredicate& is_expected, InputModality modality) {
  const auto has_clips = [=](const fs::path& root) {
    return path_exists(root / get_clip_directory_name(modality));
  };
  require_path("data.path", path, description);
  const fs::path directory = path.has_filename() ? path : path.parent_path();
  const fs::path parent = directory.parent_path();
  const bool is_subdirectory = directory.filename() == "joints" || directory.filename() == "videos";
  const bool uses_parent = is_subdirectory && !has_clips(directory) && has_clips(parent);
  std::vector<fs::path> matches = search_directories(uses_parent ? parent : directory, has_clips);
  const auto has_annotations = [](const fs::path& root) {
    return !list_annotation_files(root).empty();
  };
  if (matches.empty() && modality == InputModality::kKeypoints &&
      !search_directories(directory, has_annotations).empty()) {
    throw_user_error(ErrorCode::kDatasetNotExtracted,
                     "{}: has annotations but no keypoints. Set data.path to {}.", path.string(),
                     description);
  }
  if (matches.size() > 1) std::erase_if(matches, std::not_fn(std::cref(is_expected)));
  return get_unique_match(matches, "data.path", path, description);
}

Dataset read_composer_release(const ComposerRelease& release, const TestVideos& test_videos,
                              const DatasetOptions& options) {
  Dataset dataset{.layout = get_named_layout(options.uses_rgb() ? "box" : "coco17"),
                  .frame_count = options.frame_count,
                  .anchor_frame = std::max(-release.frame_offsets.front(), 0L)};
  const std::string_view directory_name = get_clip_directory_name(options.modality);
  const std::vector<VideoEntry> videos = test_videos.assign_subsets(
      list_numbered_videos(release.root / directory_name), options, dataset.warnings);
  std::vector<std::string> missing_videos;
  for (const VideoEntry& label_file : release.label_files) {
    const bool is_requested = options.includes_test_clips || !test_videos.contains(label_file.name);
    if (is_requested && !find_video(videos, label_file.name))
      missing_videos.push_back(label_file.name);
  }
  add_dataset_warning(
      dataset, "skipped_clips",
      fmt::format("Skipped labeled videos with no directory in {}/", directory_name),
      missing_videos);

  std::vector<ClipFile> files = list_clips(release, videos, options.modality, dataset);
  if (release.set_frame_size) std::ranges::for_each(dataset.clips, release.set_frame_size);
  if (options.modality == InputModality::kKeypoints) {
    read_keypoints(files, release.frame_offsets, dataset);
  } else if (options.modality == InputModality::kFramesAndBoxes) {
    read_box_tracks(release.root / kComposerTracksFile, dataset);
  }
  if (const fs::path file = release.root / outputs::kComposerActionsFile; path_exists(file)) {
    dataset.actions = release.actions;
    read_actions(file, files, dataset);
  }
  return dataset;
}

}  // namespace osgar::data
