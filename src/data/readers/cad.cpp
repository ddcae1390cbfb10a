#include "data/builtin.h"
#include "data/readers/cad_annotations.h"
#include "data/readers/cad_labels.h"
#include "data/readers/composer.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kCadKeypointsDescription =
    "the directory with joints/ of COMPOSER's CAD keypoints (github.com/hongluzhou/composer)";
constexpr std::string_view kCadFramesDescription =
    "the CAD directory, with seq01/, seq02/, ..., or COMPOSER's CAD release, with videos/";

bool has_original_frames(const fs::path& path) {
  require_path("data.path", path, kCadFramesDescription);
  return !search_directories(path, is_cad_directory).empty();
}

/// Reads the original release: seq01/annotations.txt and seq01/frame0001.jpg. Only key frames have
/// boxes, so each box is constant over its clip, as in ARG and DIN.
Dataset read_original_frames(const fs::path& path, const TestVideos& test_videos,
                             const DatasetOptions& options) {
  const fs::path root = find_directory("data.path", path, kCadFramesDescription, is_cad_directory);
  Dataset dataset{.layout = get_named_layout("box"),
                  .frame_count = options.frame_count,
                  .classes = kCadClasses,
                  .actions = kCadMergedClasses};
  const auto offsets = sample_uniform_indices(kCadClipFrameCount, options.frame_count);
  for (const VideoEntry& video :
       test_videos.assign_subsets(list_annotation_files(root), options, dataset.warnings)) {
    const CadFrames frames = read_cad_frames(video);
    for (const auto& [key_frame, label] : vote_cad_labels(video.name, frames)) {
      Clip& clip = dataset.clips.emplace_back(video.make_clip(key_frame, label));
      set_cad_frame_size(clip);
      clip.video_ref = make_video_ref(video.path.parent_path(), key_frame, offsets);
      for (const CadPerson& person : frames.at(key_frame)) {
        const int action = person.action >= 0 ? merge_cad_class(person.action) : -1;
        clip.people.push_back(make_static_track(person.box, options.frame_count, action));
      }
    }
  }
  return dataset;
}

/// Reads COMPOSER's release: its keypoints, or its frames and tracked boxes.
Dataset read_cad_release(const fs::path& path, const fs::path& labels_path,
                         const TestVideos& test_videos, const DatasetOptions& options) {
  const auto is_cad_release = [](const fs::path& root) {
    return path_exists(root / kCadMergedLabelsFile) ||
           list_annotation_files(root / "videos").empty();
  };
  const std::string_view description =
      options.uses_rgb() ? kCadFramesDescription : kCadKeypointsDescription;
  const ComposerRelease release{
      .root = find_composer_release(path, description, is_cad_release, options.modality),
      .frame_offsets = sample_uniform_indices(kCadClipFrameCount, options.frame_count),
      .actions = kCadMergedClasses,
      .set_frame_size = set_cad_frame_size};
  return read_labeled_cad_release(release, path, labels_path, test_videos, options);
}

}  // namespace

DatasetReader configure_cad(ConfigSection& section) {
  fs::path path;
  fs::path labels_path;
  section.read("path", path);
  section.read("labels", labels_path);
  const TestVideos test_videos(section, kCadTestVideos);

  return [=](const DatasetOptions& options) {
    const bool is_original = options.uses_rgb() && has_original_frames(path);
    Dataset dataset = is_original ? read_original_frames(path, test_videos, options)
                                  : read_cad_release(path, labels_path, test_videos, options);
    dataset.max_person_count = kCadMaxPersonCount;
    dataset.clip_frame_count = kCadClipFrameCount;
    if (options.uses_rgb()) dataset.image_size = {720, 480};
    if (is_original && !labels_path.empty()) {
      dataset.notes.emplace_back("data.labels is ignored: RGB input uses the box annotations.");
    }
    return dataset;
  };
}

}  // namespace osgar::data
