#include "data/readers/volleyball_labels.h"

#include <fmt/format.h>

#include <set>

#include "data/readers/volleyball_annotations.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kCorrectedFile = "annotations_corrected.txt";
constexpr size_t kMaxRemovedClipCount = 10;  // per video; the published files remove at most 4

std::vector<VideoEntry> list_corrected_files(const fs::path& directory) {
  std::vector<VideoEntry> files = list_numbered_videos(directory);
  for (VideoEntry& file : files) file.path /= kCorrectedFile;
  std::erase_if(files, [](const VideoEntry& file) { return !path_exists(file.path); });
  return files;
}

/// Sets the labels of the `clips` of one video from `file`, and returns the ids that it omits.
std::vector<std::string> relabel_video(const std::vector<Clip*>& clips, const VideoEntry& file,
                                       std::vector<std::string>& changed_ids) {
  std::map<std::string, int> labels_by_id;
  for (const auto& [key_frame, annotation] : read_volleyball_annotations(file))
    labels_by_id[file.make_clip(key_frame).id] = annotation.label;
  std::vector<std::string> omitted_ids;
  for (Clip* clip : clips) {
    const auto match = labels_by_id.find(clip->id);
    if (match == labels_by_id.end()) {
      omitted_ids.push_back(clip->id);
    } else if (clip->label != match->second) {
      clip->label = match->second;
      changed_ids.push_back(clip->id);
    }
  }
  if (omitted_ids.size() > kMaxRemovedClipCount) {
    throw_file_error(file.path,
                     "has no label for {} of the video's {} clips, such as {}, so it may be "
                     "truncated. Download it again.",
                     omitted_ids.size(), clips.size(), omitted_ids.front());
  }
  return omitted_ids;
}

}  // namespace

void apply_corrected_labels(Dataset& dataset, const fs::path& labels_path) {
  const fs::path root = find_directory(
      "data.labels", labels_path,
      fmt::format("the directory with <video>/{}: reannotations/ of "
                  "github.com/berkerdemirel/decompl",
                  kCorrectedFile),
      [](const fs::path& directory) { return !list_corrected_files(directory).empty(); });
  const std::vector<VideoEntry> files = list_corrected_files(root);
  std::vector<std::string> changed_ids;
  std::set<std::string> removed_ids;
  for (const auto& [video_name, clips] : group_clips_by_video(dataset)) {
    const VideoEntry* file = find_video(files, video_name);
    if (file == nullptr) {
      throw_file_error(root, "has no {}/{}, but data.labels must cover every video. Add the file.",
                       video_name, kCorrectedFile);
    }
    const std::vector<std::string> omitted_ids = relabel_video(clips, *file, changed_ids);
    removed_ids.insert(omitted_ids.begin(), omitted_ids.end());
  }
  std::erase_if(dataset.clips, [&](const Clip& clip) { return removed_ids.contains(clip.id); });
  add_dataset_note(dataset, "Clips relabeled by data.labels", std::move(changed_ids));
  add_dataset_note(dataset, "Clips removed by data.labels",
                   {removed_ids.begin(), removed_ids.end()});
}

}  // namespace osgar::data
