#include <numeric>

#include "base/strings.h"
#include "data/builtin.h"
#include "data/readers/composer.h"
#include "data/readers/volleyball_annotations.h"
#include "data/readers/volleyball_boxes.h"
#include "data/readers/volleyball_frames.h"
#include "data/readers/volleyball_labels.h"
#include "osgar/base/error.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

struct Protocol {
  std::string_view name;
  std::vector<std::string> test_videos;
  std::vector<std::string> validation_videos;
};

// clang-format off
const Protocol kProtocols[] = {
    {"official",
     {"4", "5", "9", "11", "14", "20", "21", "25", "29", "34", "35", "37", "43", "44", "45", "47"},
     {"0", "2", "8", "12", "17", "19", "24", "26", "27", "28", "30", "33", "46", "49", "51"}},
    {"olympic",
     {"0", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18",
      "19", "20", "21", "22", "23", "24", "25", "26", "27"},
     {}},
};
// clang-format on

constexpr int64_t kPlayerCount = 12;
constexpr int64_t kFileFrameCount = 20;  // key frame - 10 .. key frame + 9
constexpr float kFrameWidth = kVolleyballFrameSize.width;
constexpr float kFrameHeight = kVolleyballFrameSize.height;

// Pose noise moves a few joints just outside the frame; unscaled 1080p has many far outside it.
constexpr float kOutlierFactor = 1.1F;
constexpr double kMaxOutlierFraction = 0.02;

enum class SourceResolution : uint8_t { kAuto, k720p, k1080p };

ClipLabels read_labels(const VideoEntry& annotation_file) {
  ClipLabels labels;
  for (const auto& [key_frame, annotation] : read_volleyball_annotations(annotation_file))
    labels[key_frame] = annotation.label;
  return labels;
}

std::vector<int64_t> compute_frame_offsets(int64_t frame_count) {
  if (frame_count > kFileFrameCount) {
    throw_user_error("data.frames is {}, but a Volleyball clip has {} frames. Reduce it.",
                     frame_count, kFileFrameCount);
  }
  std::vector<int64_t> offsets(frame_count);
  std::iota(offsets.begin(), offsets.end(), -(frame_count / 2));
  return offsets;
}

ComposerRelease find_release(const fs::path& path, std::vector<int64_t> offsets) {
  const fs::path root = find_composer_release(
      path,
      "the directory with joints/ and videos/ of COMPOSER's Volleyball keypoints "
      "(github.com/hongluzhou/composer). Without keypoints, set data.format=volleyball-boxes",
      [](const fs::path& directory) { return !path_exists(directory / "annotations.pkl"); });
  return {.root = root,
          .frame_offsets = std::move(offsets),
          .label_files = list_annotation_files(root / "videos"),
          .read_labels = read_labels,
          .missing_labels_hint = "Put its annotations.txt in videos/<number>/, beside joints/",
          .actions = kVolleyballActions};
}

double compute_outlier_fraction(const std::vector<Clip*>& clips) {
  int64_t visible_count = 0;
  int64_t outlier_count = 0;
  for (const Clip* clip : clips) {
    for (const Track& person : clip->people) {
      for (const auto [x, y] : person.keypoints) {
        if (!std::isfinite(x) || !std::isfinite(y)) continue;
        ++visible_count;
        outlier_count += x > kOutlierFactor * kFrameWidth || y > kOutlierFactor * kFrameHeight;
      }
    }
  }
  return static_cast<double>(outlier_count) / static_cast<double>(std::max(visible_count, 1L));
}

/// Scales the `clips` of one video to 1280x720 if needed, and returns a note on the decision.
std::optional<std::string> rescale_video(const std::vector<Clip*>& clips,
                                         SourceResolution resolution) {
  const std::string& video_name = clips.front()->video_name;
  const double outlier_fraction = compute_outlier_fraction(clips);
  const bool is_1080p = is_1080p_video(video_name);
  const bool is_automatic = resolution == SourceResolution::kAuto;
  const bool needs_scaling = is_1080p && (is_automatic ? outlier_fraction > kMaxOutlierFraction
                                                       : resolution == SourceResolution::k1080p);
  for (Clip* clip : clips) {
    clip->width = kFrameWidth;
    clip->height = kFrameHeight;
    if (!needs_scaling) continue;
    for (Track& person : clip->people) {
      for (Point2f& point : person.keypoints) point = {point.x * 2 / 3, point.y * 2 / 3};
    }
  }
  if (!is_1080p && outlier_fraction <= kMaxOutlierFraction) return std::nullopt;
  return fmt::format("Video {} ({}): {:.1f}% of its joints are far outside 1280x720; {}{}.",
                     video_name, is_1080p ? "1080p" : "720p", 100 * outlier_fraction,
                     needs_scaling ? "scaled by 2/3" : "not scaled",
                     is_1080p && !is_automatic ? ", as set by data.coordinates_1080p" : "");
}

void rescale_videos(Dataset& dataset, SourceResolution resolution) {
  for (const auto& [video_name, clips] : group_clips_by_video(dataset)) {
    if (const auto note = rescale_video(clips, resolution)) dataset.notes.push_back(*note);
  }
}

/// The keys that all Volleyball formats have.
struct VolleyballConfig {
  fs::path path;
  fs::path labels_path;  // empty for the original labels
  TestVideos test_videos;
  std::vector<std::string> validation_videos;
};

VolleyballConfig read_volleyball_config(ConfigSection& section) {
  fs::path path;
  section.read("path", path);
  fs::path labels_path;
  section.read("labels", labels_path);
  const Protocol& protocol = section.read_registry_entry("protocol", kProtocols);
  return {path, labels_path, TestVideos(section, protocol.test_videos), protocol.validation_videos};
}

/// Sets the fields that do not depend on the release, and applies the corrected labels, if any.
Dataset finalize_dataset(Dataset dataset, const VolleyballConfig& config) {
  dataset.classes = kVolleyballClasses;
  dataset.max_person_count = kPlayerCount;
  dataset.validation_videos = config.validation_videos;
  if (!config.labels_path.empty()) apply_corrected_labels(dataset, config.labels_path);
  return dataset;
}

}  // namespace

DatasetReader configure_volleyball(ConfigSection& section) {
  const VolleyballConfig config = read_volleyball_config(section);
  SourceResolution resolution = SourceResolution::kAuto;
  section.read_enum("coordinates_1080p", resolution, {"auto", "720p", "1080p"});

  return [=](const DatasetOptions& options) {
    const std::vector<int64_t> offsets = compute_frame_offsets(options.frame_count);
    if (options.uses_rgb()) {
      return finalize_dataset(
          read_volleyball_frames(config.path, offsets, config.test_videos, options), config);
    }
    Dataset dataset =
        read_composer_release(find_release(config.path, offsets), config.test_videos, options);
    rescale_videos(dataset, resolution);
    return finalize_dataset(std::move(dataset), config);
  };
}

DatasetReader configure_volleyball_boxes(ConfigSection& section) {
  return [config = read_volleyball_config(section)](const DatasetOptions& options) {
    const std::vector<int64_t> offsets = compute_frame_offsets(options.frame_count);
    return finalize_dataset(
        read_volleyball_boxes(config.path, offsets, config.test_videos, options), config);
  };
}

}  // namespace osgar::data
