#include "data/video_files.h"

#include <numeric>

#include "base/file_io.h"
#include "base/hash.h"
#include "data/pose/frame_names.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

using Extensions = std::vector<std::string>;

const Extensions kImageExtensions = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"};
const Extensions kVideoExtensions = {".mp4", ".avi",  ".mov", ".mkv", ".webm", ".m4v",
                                     ".mpg", ".mpeg", ".wmv", ".flv", ".mts",  ".m2ts",
                                     ".ts",  ".ogv",  ".3gp", ".mxf", ".vob",  ".gif"};

bool is_frame_image(const fs::path& file) {
  return has_extension(file, kImageExtensions) && has_frame_number(file.filename().native());
}

bool has_file_with_extension(const fs::path& directory, const Extensions& extensions) {
  return std::ranges::any_of(list_directory(directory),
                             [&](const fs::path& file) { return has_extension(file, extensions); });
}

uint64_t hash_images(const NumberedFiles& image_paths) {
  if (image_paths.empty()) return 0;
  const int64_t first_frame = image_paths.begin()->first;
  const int64_t last_frame = image_paths.rbegin()->first;
  uint64_t hash = hash_combine(first_frame, last_frame);
  for (const auto frame_number : {first_frame, std::midpoint(first_frame, last_frame), last_frame})
    hash = hash_combine(hash, hash_file_sample(image_paths.lower_bound(frame_number)->second));
  return hash;
}

}  // namespace

NumberedFiles list_images(const fs::path& directory) {
  std::vector<fs::path> files = list_directory(directory);
  std::erase_if(files, std::not_fn(is_frame_image));
  const FrameNumbers frames = number_frame_files(files, FrameNumbering::kAuto, directory);
  NumberedFiles files_by_frame;
  for (size_t i = 0; i < files.size(); ++i) files_by_frame[frames.numbers[i]] = std::move(files[i]);
  return files_by_frame;
}

const fs::path& find_image(const NumberedFiles& image_paths, int64_t frame_number,
                           const fs::path& directory) {
  if (image_paths.contains(frame_number)) return image_paths.at(frame_number);
  throw_file_error(directory, "has no image for frame {}. Restore it.", frame_number);
}

bool has_frames(const fs::path& path) {
  if (!fs::is_directory(path)) return has_extension(path, kVideoExtensions);
  return std::ranges::any_of(list_directory(path), is_frame_image) &&
         !has_file_with_extension(path, kVideoExtensions);
}

bool is_video_source(const fs::path& path) {
  return has_frames(path) && !(fs::is_directory(path) && has_file_with_extension(path, {".json"}));
}

uint64_t hash_video(const fs::path& path) {
  return fs::is_directory(path) ? hash_images(list_images(path)) : hash_file_sample(path);
}

uint64_t hash_video_clip(const VideoClipRef& video_ref, int64_t anchor_index,
                         const FrameSource* frame_source) {
  uint64_t hash = hash_combine(0, video_ref.frame_numbers[anchor_index]);
  for (const Keypoints& track : video_ref.synthetic_tracks) {
    const int64_t joint_count = std::ssize(track) / std::ssize(video_ref.frame_numbers);
    hash = hash_combine(hash, std::as_bytes(TrackView(track, joint_count)[anchor_index]));
  }
  const fs::path& path = video_ref.path;
  if (path.empty()) return hash;
  if (!fs::is_directory(path)) return hash_combine(hash, hash_file_sample(path));
  const auto paths = frame_source ? frame_source->get_images(path)
                                  : std::make_shared<const NumberedFiles>(list_images(path));
  for (const auto frame_number : video_ref.frame_numbers) find_image(*paths, frame_number, path);
  return hash_combine(hash, hash_images(*paths));
}

}  // namespace osgar::data
