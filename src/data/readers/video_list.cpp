#include "data/readers/video_list.h"

#include <fmt/ranges.h>

#include "base/strings.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"

namespace osgar::data {
namespace fs = std::filesystem;

Clip VideoEntry::make_clip(int64_t key_frame, int label) const {
  return {fmt::format("{}/{}", name, key_frame), name, label, is_test};
}

VideoClipRef make_video_ref(fs::path path, int64_t key_frame, std::vector<int64_t> offsets) {
  for (int64_t& offset : offsets) offset += key_frame;
  return {std::move(path), std::move(offsets)};
}

std::optional<std::string> parse_video_number(std::string_view name) {
  const std::string text = normalize_name(name);
  const auto number = parse_number<uint32_t>(text.starts_with("seq") ? text.substr(3) : text);
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

std::vector<VideoEntry> list_numbered_videos(const fs::path& directory) {
  std::vector<VideoEntry> videos;
  for (const fs::path& path : list_subdirectories(directory)) {
    const auto name = parse_video_number(path.filename().native());
    if (name) videos.push_back({*name, path});
  }
  return videos;
}

std::vector<VideoEntry> list_annotation_files(const fs::path& directory) {
  if (!path_exists(directory)) return {};
  std::vector<VideoEntry> videos = list_numbered_videos(directory);
  for (VideoEntry& video : videos) video.path /= "annotations.txt";
  std::erase_if(videos, [](const VideoEntry& video) { return !path_exists(video.path); });
  return videos;
}

const VideoEntry* find_video(std::span<const VideoEntry> videos, std::string_view name) {
  const auto match = std::ranges::find(videos, name, &VideoEntry::name);
  return match == videos.end() ? nullptr : &*match;
}

TestVideos::TestVideos(ConfigSection& section, std::vector<std::string> default_names) {
  section.read("test_videos", names_);
  is_configured_ = !names_.empty();
  if (!is_configured_) names_ = std::move(default_names);
  for (std::string& name : names_) name = parse_video_number(name).value_or(normalize_name(name));
}

bool TestVideos::contains(std::string_view name) const {
  return std::ranges::find(names_, name) != names_.end();
}

std::vector<VideoEntry> TestVideos::assign_subsets(std::vector<VideoEntry> videos,
                                                   const DatasetOptions& options,
                                                   std::vector<Warning>& warnings) const {
  std::ranges::stable_sort(videos, natural_less, &VideoEntry::name);
  if (const auto duplicate = std::ranges::adjacent_find(videos, {}, &VideoEntry::name);
      duplicate != videos.end()) {
    throw_user_error("{} and {} are both video {}. Remove one.", duplicate[0].path.string(),
                     duplicate[1].path.string(), duplicate->name);
  }
  std::vector<std::string> available_names;
  for (VideoEntry& video : videos) {
    video.is_test = contains(video.name);
    available_names.push_back(video.name);
  }
  std::vector<std::string> missing_names = names_;
  std::erase_if(missing_names, [&](const auto& name) { return find_video(videos, name); });
  if (!missing_names.empty() && is_configured_) {
    throw_user_error("data.test_videos has \"{}\", which is not a video of the dataset. {}",
                     missing_names[0], format_choices(missing_names[0], available_names));
  }
  if (!missing_names.empty() && options.includes_test_clips) {
    warnings.push_back(
        {"missing_test_videos",
         fmt::format(
             "{} of the {} standard test videos are missing, so the results are not comparable "
             "with the benchmark: {}.",
             missing_names.size(), names_.size(), fmt::join(missing_names, ", "))});
  }
  if (!options.includes_test_clips) std::erase_if(videos, std::mem_fn(&VideoEntry::is_test));
  return videos;
}

}  // namespace osgar::data
