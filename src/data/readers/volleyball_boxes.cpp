#include "data/readers/volleyball_boxes.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "data/readers/volleyball_tracks.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

/// CAD has annotations.txt files too, but in seq01/ and so on.
bool has_volleyball_annotations(const fs::path& directory) {
  return std::ranges::any_of(list_annotation_files(directory), [](const VideoEntry& video) {
    return parse_number<uint32_t>(video.path.parent_path().filename().native()).has_value();
  });
}

/// Tracks are used for all clips or for none: if only some clips moved, a model could learn which.
Dataset make_tracked_dataset(std::span<const AnnotatedClip> clips,
                             std::vector<std::vector<Track>> tracks_by_clip,
                             const std::vector<int64_t>& offsets) {
  std::vector<std::string> missing_track_ids;
  for (size_t i = 0; i < clips.size(); ++i) {
    if (tracks_by_clip[i].empty()) missing_track_ids.push_back(clips[i].get_id());
  }
  if (missing_track_ids.empty()) {
    Dataset dataset = make_box_dataset(clips, offsets);
    for (size_t i = 0; i < clips.size(); ++i)
      dataset.clips[i].people = std::move(tracks_by_clip[i]);
    return dataset;
  }
  Dataset dataset = make_box_dataset(clips, {0});
  const size_t tracked_count = clips.size() - missing_track_ids.size();
  if (tracked_count == 0) {
    dataset.notes.emplace_back("There are no tracks, so each clip has one frame: its key frame.");
    return dataset;
  }
  add_dataset_note(dataset,
                   fmt::format("Only {} of {} clips have tracks, so each clip has one frame: its "
                               "key frame. Clips with no tracks",
                               tracked_count, clips.size()),
                   std::move(missing_track_ids));
  return dataset;
}

}  // namespace

Dataset read_volleyball_boxes(const fs::path& path, const std::vector<int64_t>& offsets,
                              const TestVideos& test_videos, const DatasetOptions& options) {
  const fs::path root = find_directory(
      "data.path", path, "Volleyball's directory, with videos/<video>/annotations.txt",
      has_volleyball_annotations);
  std::vector<Warning> warnings;
  const auto videos = test_videos.assign_subsets(list_annotation_files(root), options, warnings);
  const std::vector<AnnotatedClip> clips = read_annotated_clips(videos);
  Dataset dataset = offsets.size() == 1
                        ? make_box_dataset(clips, offsets)
                        : make_tracked_dataset(
                              clips, read_volleyball_tracks(path, root, clips, offsets), offsets);
  std::ranges::move(warnings, std::back_inserter(dataset.warnings));
  std::vector<std::string> scaled_videos;
  for (const VideoEntry& video : videos) {
    if (is_1080p_video(video.name)) scaled_videos.push_back(video.name);
  }
  add_dataset_note(dataset, "1080p videos, scaled by 2/3 to 1280x720", std::move(scaled_videos));
  return dataset;
}

}  // namespace osgar::data
