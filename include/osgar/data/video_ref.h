#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "osgar/config/section.h"
#include "osgar/data/keypoints.h"

namespace osgar::data {

/// A frame size in the units of the keypoint coordinates.
struct FrameSize {
  float width = 0;
  float height = 0;
};

/// An image size in pixels.
struct ImageSize {
  int64_t width = 0;
  int64_t height = 0;
};
constexpr NumericRange kImageSizeRange = make_closed_range(16, 4096);

/// Reads `key` as `[width, height]`, both in `range`. Returns nullopt if the key is absent.
std::optional<ImageSize> read_image_size(ConfigSection& section, std::string_view key,
                                         NumericRange range);

/// Locates the frames of a clip.
struct VideoClipRef {
  std::filesystem::path path;  // a video file or an image directory; empty if there is none
  /// [T], ascending. Video frames are numbered from 0, and images by their file names.
  std::vector<int64_t> frame_numbers = {};
  /// The tracks that a synthetic clip is rendered from: each [T, 17], in fractions of the frame.
  std::vector<Keypoints> synthetic_tracks = {};
  uint64_t hash = 0;  // hash_video_clip(); set only for RGB input
};

struct VideoInfo {
  FrameSize size;
  int64_t first_frame = 0;
  int64_t last_frame = 0;
  std::optional<double> fps = {};
  int64_t frame_stride = 1;  // an image directory may contain only every n-th frame
};

using NumberedFiles = std::map<int64_t, std::filesystem::path>;  // by frame number

/// Decodes videos and image directories. It is thread-safe, and throws UserError for corrupt input.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  [[nodiscard]] virtual VideoInfo probe_video(const std::filesystem::path& path) const = 0;

  /// Decodes frame video_ref.frame_numbers[t] for each t of the ascending `frame_indices`.
  /// rgb: [frame_indices.size(), size.height, size.width, 3]
  virtual void read_frames(const VideoClipRef& video_ref, std::span<const int64_t> frame_indices,
                           ImageSize size, std::span<uint8_t> rgb) const = 0;

  /// Returns the numbered images of `directory`. Many clips may share a large directory, so its
  /// listing is cached until its modification time changes.
  std::shared_ptr<const NumberedFiles> get_images(const std::filesystem::path& directory) const;

 private:
  using CacheKey = std::pair<std::filesystem::path, std::filesystem::file_time_type>;
  mutable std::mutex cache_mutex_;
  mutable std::map<CacheKey, std::shared_ptr<const NumberedFiles>> cache_;
};

}  // namespace osgar::data
