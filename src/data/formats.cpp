#include "osgar/data/formats.h"

#include <fmt/ranges.h>

#include <set>

#include "base/parallel.h"
#include "base/strings.h"
#include "data/builtin.h"
#include "data/pose/coordinates.h"
#include "data/video_files.h"
#include "osgar/base/error.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

constexpr DatasetFormat kFormats[] = {
    {"volleyball", "Volleyball: COMPOSER keypoints or RGB frames", configure_volleyball, true},
    {"volleyball-boxes", "Volleyball: annotated boxes and actions", configure_volleyball_boxes},
    {"cad", "Collective Activity: COMPOSER keypoints or RGB frames", configure_cad, true},
    {"social-cad", "Collective Activity: Social-CAD boxes", configure_social_cad},
    {"sbu", "SBU Kinect Interaction skeletons", configure_sbu},
    {"pyskl", "a skeleton pickle of PYSKL or MMAction2", configure_pyskl},
    {"simulated", "synthetic volleyball for demos, tests and benchmarks", configure_synthetic,
     true},
    {"manifest", "custom pose files or videos, listed in a CSV file", configure_manifest, true},
};

void sanitize_people(Clip& clip) {
  const std::string source = "data.path: clip " + quote_text(clip.id);
  for (Track& person : clip.people) {
    for (auto& [x, y] : person.keypoints) {
      if (!std::isfinite(x) || !std::isfinite(y)) x = y = kMissing;
    }
    check_coordinate_limit(person.keypoints, {clip.width, clip.height}, source);
  }
  std::erase_if(clip.people, [](const Track& person) { return are_all_missing(person.keypoints); });
  if (std::ssize(clip.people) > kMaxPersonCount) {
    throw_user_error("data.path: clip {} has {} people, but the limit is {}. Check the track ids.",
                     quote_text(clip.id), clip.people.size(), kMaxPersonCount);
  }
}

void sanitize_dataset(Dataset& dataset) {
  std::vector<Clip>& clips = dataset.clips;
  std::ranges::sort(clips, natural_less, &Clip::id);
  const auto duplicate = std::ranges::adjacent_find(clips, {}, &Clip::id);
  if (duplicate != clips.end()) {
    throw_user_error("data.path has two clips named {}. Remove or rename one.",
                     quote_text(duplicate->id));
  }
  parallel_for_each(clips.size(), [&](size_t i) { sanitize_people(clips[i]); });

  std::vector<std::string> empty_clip_ids;
  std::set<std::string> training_videos;
  for (const Clip& clip : clips) {
    if (clip.people.empty()) empty_clip_ids.push_back(clip.id);
    if (!clip.people.empty() && !clip.is_test) training_videos.insert(clip.video_name);
  }
  std::erase_if(clips, [](const Clip& clip) { return clip.people.empty(); });
  add_dataset_warning(dataset, "skipped_clips", "Skipped clips with no visible person",
                      empty_clip_ids);
  dataset.empty_clip_count += std::ssize(empty_clip_ids);
  std::erase_if(dataset.validation_videos,
                [&](const std::string& name) { return !training_videos.contains(name); });
  if (clips.empty()) {
    for (const Warning& warning : dataset.warnings) dataset.notes.push_back(warning.message);
    throw_user_error("data.path has no usable clip. Check it and data.format. {}",
                     fmt::join(dataset.notes, " "));
  }
}

/// Hashes the video of each clip, which also reports a missing frame before training starts.
void prepare_video_refs(Dataset& dataset, const DatasetOptions& options) {
  parallel_for_each(dataset.clips.size(), [&](size_t i) {
    Clip& clip = dataset.clips[i];
    clip.video_ref.hash =
        hash_video_clip(clip.video_ref, dataset.anchor_frame, options.frame_source);
    if (options.modality == InputModality::kFrames) set_full_frame_box(clip);
  });
}

}  // namespace

std::span<const DatasetFormat> get_formats() { return kFormats; }

DatasetReader configure_reader(ConfigSection& section) {
  const DatasetFormat& format = section.read_registry_entry("format", kFormats);
  return [&format, read_dataset = format.configure(section)](const DatasetOptions& options) {
    if (options.frame_count < 1 || options.frame_count > kMaxFrameCount) {
      throw_user_error("data.frames is {}, but must be 1 to {}.", options.frame_count,
                       kMaxFrameCount);
    }
    if (options.uses_rgb() && !format.has_frames) {
      throw_user_error(
          "data.format is {}, which has no frames. Choose a recipe without -rgb, or list videos in "
          "a manifest.",
          format.name);
    }
    Dataset dataset = read_dataset(options);
    if (options.uses_rgb()) prepare_video_refs(dataset, options);
    sanitize_dataset(dataset);
    return dataset;
  };
}

}  // namespace osgar::data
