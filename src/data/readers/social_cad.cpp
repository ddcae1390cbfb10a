#include "data/builtin.h"
#include "data/readers/cad_annotations.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

/// Returns the box with the track id of `person` at `frame_number`; the nearest if it repeats.
std::optional<Box> find_track_box(const CadFrames& frames, int64_t frame_number,
                                  const CadPerson& person) {
  if (!frames.contains(frame_number)) return std::nullopt;
  std::optional<std::pair<float, Box>> nearest_match;
  for (const CadPerson& other_person : frames.at(frame_number)) {
    if (other_person.track_id != person.track_id) continue;
    const std::pair candidate(other_person.box.compute_l1_distance(person.box), other_person.box);
    if (!nearest_match || candidate < *nearest_match) nearest_match = candidate;
  }
  return nearest_match ? std::optional(nearest_match->second) : std::nullopt;
}

/// Interpolates the box of `person` linearly toward the next key frame, as only key frames have
/// boxes. Without a next box, extrapolates from the previous one; without either, it is constant.
Track interpolate_track(const CadFrames& frames, int64_t key_frame, const CadPerson& person,
                        const std::vector<int64_t>& offsets) {
  const auto next_box = find_track_box(frames, key_frame + kCadClipFrameCount, person);
  const auto previous_box = find_track_box(frames, key_frame - kCadClipFrameCount, person);
  const Keypoints start_corners = person.box.get_corners();
  const Keypoints end_corners = next_box.value_or(previous_box.value_or(person.box)).get_corners();
  Track track{.action = person.action};
  for (const int64_t offset : offsets) {
    const float weight = static_cast<float>(next_box ? offset : -offset) / kCadClipFrameCount;
    for (size_t j = 0; j < start_corners.size(); ++j) {
      track.keypoints.push_back({std::lerp(start_corners[j].x, end_corners[j].x, weight),
                                 std::lerp(start_corners[j].y, end_corners[j].y, weight)});
    }
  }
  return track;
}

void add_sequence(const VideoEntry& video, Dataset& dataset,
                  std::vector<std::string>& skipped_ids) {
  const auto offsets = sample_uniform_indices(kCadClipFrameCount, dataset.frame_count);
  const CadFrames frames = read_cad_frames(video);
  const ClipLabels labels = vote_cad_labels(video.name, frames);
  for (auto [key_frame, people] : frames) {
    if (!labels.contains(key_frame)) {
      skipped_ids.push_back(video.make_clip(key_frame).id);
      continue;
    }
    Clip& clip = dataset.clips.emplace_back(video.make_clip(key_frame, labels.at(key_frame)));
    set_cad_frame_size(clip);
    std::ranges::sort(people, std::less());
    for (const CadPerson& person : people) {
      clip.people.push_back(interpolate_track(frames, key_frame, person, offsets));
    }
  }
}

}  // namespace

DatasetReader configure_social_cad(ConfigSection& section) {
  fs::path path;
  section.read("path", path);
  const TestVideos test_videos(section, kCadTestVideos);

  return [=](const DatasetOptions& options) {
    const fs::path root = find_directory(
        "data.path", path, "the Social-CAD directory, with 1_annotations.txt, ...",
        [](const fs::path& directory) { return !list_social_cad_files(directory).empty(); });
    Dataset dataset{.layout = get_named_layout("box"),
                    .frame_count = options.frame_count,
                    .classes = kCadClasses,
                    .actions = kCadClasses,
                    .max_person_count = kCadMaxPersonCount,
                    .clip_frame_count = kCadClipFrameCount};
    std::vector<std::string> skipped_ids;
    const auto videos =
        test_videos.assign_subsets(list_social_cad_files(root), options, dataset.warnings);
    for (const VideoEntry& video : videos) add_sequence(video, dataset, skipped_ids);
    add_dataset_note(dataset, "Skipped key frames with no action or an incomplete clip",
                     skipped_ids);
    return dataset;
  };
}

}  // namespace osgar::data
