#include "data/readers/volleyball_frames.h"

#include "data/readers/volleyball_tracks.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;

bool is_volleyball_directory(const fs::path& directory) {
  return std::ranges::any_of(list_annotation_files(directory), [](const VideoEntry& video) {
    return !list_numbered_videos(video.path.parent_path()).empty();
  });
}

Dataset read_volleyball_frames(const fs::path& path, const std::vector<int64_t>& offsets,
                               const TestVideos& test_videos, const DatasetOptions& options) {
  const fs::path root =
      find_directory("data.path", path, "Volleyball's videos/, with an image directory per clip",
                     is_volleyball_directory);
  std::vector<AnnotatedClip> clips;
  std::vector<std::string> missing_frame_ids;
  std::vector<Warning> warnings;
  const auto videos = test_videos.assign_subsets(list_annotation_files(root), options, warnings);
  for (AnnotatedClip& clip : read_annotated_clips(videos)) {
    if (path_exists(clip.get_image_directory())) {
      clips.push_back(std::move(clip));
    } else {
      missing_frame_ids.push_back(clip.get_id());
    }
  }
  Dataset dataset = make_box_dataset(clips, offsets);
  std::ranges::move(warnings, std::back_inserter(dataset.warnings));
  dataset.image_size = {1280, 720};
  add_dataset_warning(dataset, "skipped_clips", "Skipped clips with a label but no image directory",
                      missing_frame_ids);
  if (options.modality != InputModality::kFramesAndBoxes) return dataset;

  std::vector<std::string> missing_track_ids;
  for (size_t i = 0; auto& tracks : read_volleyball_tracks(path, root, clips, offsets)) {
    Clip& clip = dataset.clips[i++];
    if (tracks.empty()) {
      missing_track_ids.push_back(clip.id);
    } else {
      clip.people = std::move(tracks);
    }
  }
  add_dataset_note(dataset, "Clips with no tracks, using the key frame's boxes", missing_track_ids);
  return dataset;
}

}  // namespace osgar::data
