#include "data/pose/pose_input.h"

#include "base/file_io.h"
#include "base/parallel.h"
#include "base/strings.h"
#include "data/pose/frame_names.h"
#include "data/pose/pose_tables.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/pose/pose_json.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

void append_frame(PoseFile&& frame, PoseFile& video) {
  std::ranges::move(frame.poses, std::back_inserter(video.poses));
  std::ranges::copy(frame.category_ids, std::back_inserter(video.category_ids));
  std::ranges::copy(frame.frame_sizes, std::back_inserter(video.frame_sizes));
  if (video.joint_names.empty()) video.joint_names = std::move(frame.joint_names);
  video.categories.merge(frame.categories);
  video.statistics += frame.statistics;
  video.is_openpose |= frame.is_openpose;
  video.may_count_from_one |= frame.may_count_from_one;
}

/// Merges `paths`, the JSON files or Ultralytics labels of `directory`, each of one frame.
PoseFile read_frame_files(const fs::path& directory, std::span<const fs::path> paths,
                          const PoseOptions& options) {
  constexpr size_t kChunkSize = 1024;
  const bool is_json = has_extension(paths.front(), {".json"});
  const FrameNumbers frames = number_frame_files(paths, options.frame_numbering, directory);
  // Ultralytics writes no label file for a frame without detections.
  PoseFile video{.frame_numbers = frames.numbers,
                 .lists_empty_frames = is_json,
                 .is_numbered_by_order = frames.is_by_order};
  for (size_t offset = 0; offset < paths.size(); offset += kChunkSize) {
    std::vector<PoseFile> frame_files(std::min(kChunkSize, paths.size() - offset));
    parallel_for_each(frame_files.size(), [&](size_t i) {
      const fs::path& path = paths[offset + i];
      const int64_t frame_number = frames.numbers[offset + i];
      frame_files[i] = is_json ? read_pose_json(path, frame_number, options)
                               : read_ultralytics_labels(path, frame_number, options);
    });
    for (PoseFile& frame_file : frame_files) {
      if (frame_file.frame_numbers.size() > 1) {
        throw_file_error(directory, "has multi-frame files. Provide one of them.");
      }
      append_frame(std::move(frame_file), video);
    }
  }
  return video;
}

PoseFile read_pose_directory(const fs::path& directory, const PoseOptions& options) {
  std::vector<fs::path> json_paths;
  std::vector<fs::path> label_paths;
  for (fs::path& path : list_directory(directory)) {
    if (has_extension(path, {".json"})) {
      json_paths.push_back(std::move(path));
    } else if (has_extension(path, {".txt"}) && has_frame_number(path.filename().native())) {
      label_paths.push_back(std::move(path));
    }
  }
  if (json_paths.size() == 1) return read_pose_json(json_paths[0], std::nullopt, options);
  if (!json_paths.empty()) return read_frame_files(directory, json_paths, options);
  if (!label_paths.empty()) return read_frame_files(directory, label_paths, options);
  if (fs::is_directory(directory / "labels")) {  // the output directory of Ultralytics
    return read_pose_directory(directory / "labels", options);
  }
  throw_file_error(directory,
                   "has no JSON file or numbered .txt label. Provide pose estimator output.");
}

}  // namespace

PoseFile read_pose_input(const fs::path& path, const PoseOptions& options) {
  require_path("the input", path, "a file of poses, or a directory with one file per frame");
  if (fs::is_directory(path)) return read_pose_directory(path, options);
  if (has_extension(path, {".h5", ".hdf5", ".mat", ".npy", ".npz", ".parquet", ".slp", ".xls",
                           ".xlsx", ".xml"})) {
    throw_unsupported_format(path);
  }
  if (has_extension(path, {".csv", ".tsv", ".txt"})) {
    const std::string prefix = read_byte_range(path, 0, 64);
    const std::string_view text = trim_whitespace(prefix);
    if (!text.starts_with('[') && !text.starts_with('{')) return read_mot_boxes(path, options);
  }
  return read_pose_json(path, std::nullopt, options);
}

}  // namespace osgar::data
