#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// The directory or annotation file of one video.
struct VideoEntry {
  std::string name;
  std::filesystem::path path;
  bool is_test = false;

  /// Returns the clip `<name>/<key_frame>`, without people or a frame size.
  [[nodiscard]] Clip make_clip(int64_t key_frame, int label = 0) const;
};

using ClipLabels = std::map<int64_t, int>;  // the label of each clip of a video, by key frame

/// Returns a reference to the frames `key_frame` + `offsets` of the video at `path`.
VideoClipRef make_video_ref(std::filesystem::path path, int64_t key_frame,
                            std::vector<int64_t> offsets);

/// Returns "5" for `5`, `05` or `seq05`, and nullopt for a name of any other form.
std::optional<std::string> parse_video_number(std::string_view name);

/// Returns the subdirectories that parse_video_number() accepts, named by their numbers.
std::vector<VideoEntry> list_numbered_videos(const std::filesystem::path& directory);

/// Returns the annotations.txt files in those subdirectories; none if `directory` does not exist.
std::vector<VideoEntry> list_annotation_files(const std::filesystem::path& directory);

const VideoEntry* find_video(std::span<const VideoEntry> videos, std::string_view name);

/// The names of the test videos: the key `test_videos` if it is set, otherwise `default_names`.
class TestVideos {
 public:
  TestVideos(ConfigSection& section, std::vector<std::string> default_names);

  [[nodiscard]] bool contains(std::string_view name) const;

  /// Sorts `videos` and sets `is_test`, or removes the test videos if `options` excludes them.
  /// Appends to `warnings` if a default test video is missing.
  /// Throws UserError for a duplicate name, or if `test_videos` names a nonexistent video.
  [[nodiscard]] std::vector<VideoEntry> assign_subsets(std::vector<VideoEntry> videos,
                                                       const DatasetOptions& options,
                                                       std::vector<Warning>& warnings) const;

 private:
  std::vector<std::string> names_;
  bool is_configured_ = false;
};

}  // namespace osgar::data
