#include "osgar/data/video_ref.h"

#include "data/video_files.h"

namespace osgar::data {
namespace fs = std::filesystem;

std::optional<ImageSize> read_image_size(ConfigSection& section, std::string_view key,
                                         NumericRange range) {
  std::vector<int64_t> dimensions;
  section.read(key, dimensions, range);
  if (dimensions.empty()) return std::nullopt;
  if (dimensions.size() == 2) return ImageSize{dimensions[0], dimensions[1]};
  section.throw_invalid_value(
      key, fmt::format("has {} values; expected [width, height].", dimensions.size()));
}

std::shared_ptr<const NumberedFiles> FrameSource::get_images(const fs::path& directory) const {
  constexpr size_t kMinCachedImageCount = 200;
  const CacheKey key(directory, fs::last_write_time(directory));
  if (const std::scoped_lock lock(cache_mutex_); cache_.contains(key)) return cache_[key];
  auto image_paths = std::make_shared<const NumberedFiles>(list_images(directory));
  const std::scoped_lock lock(cache_mutex_);
  if (image_paths->size() >= kMinCachedImageCount) cache_[key] = image_paths;
  return image_paths;
}

}  // namespace osgar::data
