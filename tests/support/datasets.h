#pragma once

#include <fmt/format.h>

#include "base/hash.h"
#include "config/overrides.h"
#include "osgar/data/formats.h"
#include "support/files.h"

namespace osgar::testing {

using ::testing::IsEmpty;

/// Reads a dataset. `overrides` are additional `key=value` entries of the `data` section.
inline data::Dataset read_dataset(const std::string& format, const std::filesystem::path& path,
                                  std::vector<std::string> overrides = {},
                                  const data::DatasetOptions& options = {}) {
  overrides.push_back("format=" + format);
  if (!path.empty()) overrides.push_back("path=" + path.string());
  ConfigSection root(parse_overrides(overrides));
  const data::DatasetReader reader = data::configure_reader(root);
  root.check_no_unread_keys();
  return reader(options);
}

/// Returns the message of the UserError that read_dataset() throws.
inline std::string capture_dataset_error(const std::string& format,
                                         const std::filesystem::path& path,
                                         const std::vector<std::string>& overrides = {},
                                         const data::DatasetOptions& options = {}) {
  return capture_user_error([&] { read_dataset(format, path, overrides, options); });
}

/// Copies a file or directory that tests/fixtures/readers.py wrote.
inline void copy_fixture(const std::filesystem::path& source,
                         const std::filesystem::path& destination) {
  using Options = std::filesystem::copy_options;
  std::filesystem::create_directories(destination.parent_path());
  std::filesystem::copy(get_fixture_path("readers" / source), destination,
                        Options::recursive | Options::overwrite_existing);
}

/// Returns one line per clip, with its fields and a hash of its people, for comparing datasets.
inline std::vector<std::string> summarize_clips(const data::Dataset& dataset) {
  std::vector<std::string> lines;
  for (const data::Clip& clip : dataset.clips) {
    uint64_t people_hash = 0;
    for (const data::Track& person : clip.people) {
      people_hash = hash_combine(people_hash, person.action);
      people_hash = hash_combine(people_hash, std::as_bytes(std::span(person.keypoints)));
    }
    lines.push_back(fmt::format("{} {} {} {} {}x{} {}", clip.id, clip.video_name, clip.label,
                                clip.is_test, clip.width, clip.height, people_hash));
  }
  return lines;
}

inline std::vector<std::string> list_skipped_clip_messages(const data::Dataset& dataset) {
  std::vector<std::string> messages;
  for (const auto& [code, message] : dataset.warnings) {
    if (code == "skipped_clips") messages.push_back(message);
  }
  return messages;
}

inline std::vector<std::string> list_test_videos(const data::Dataset& dataset) {
  std::vector<std::string> video_names;
  for (const data::Clip& clip : dataset.clips) {
    if (clip.is_test && (video_names.empty() || video_names.back() != clip.video_name))
      video_names.push_back(clip.video_name);
  }
  return video_names;
}

/// Returns the numbers of known training clips, known test clips and unknown test clips.
inline std::vector<int> count_open_set_clips(const data::Dataset& dataset,
                                             const std::vector<std::string>& unknown_classes) {
  std::vector<int> clip_counts(3);
  for (const data::Clip& clip : dataset.clips) {
    const bool is_known = std::ranges::count(unknown_classes, dataset.classes[clip.label]) == 0;
    if (is_known || clip.is_test) ++clip_counts[!clip.is_test ? 0 : is_known ? 1 : 2];
  }
  return clip_counts;
}

/// Returns coordinate `axis` (0 for x, 1 for y) of `joint_index` in each frame; -1 where it is
/// missing.
inline std::vector<float> get_trajectory(const data::Dataset& dataset, const data::Track& person,
                                         int64_t joint_index, int64_t axis) {
  std::vector<float> coordinates;
  for (int64_t t = 0; t < dataset.frame_count; ++t) {
    const data::Point2f point = person.keypoints.at(t * dataset.layout.size() + joint_index);
    coordinates.push_back(point.is_missing() ? -1 : axis == 0 ? point.x : point.y);
  }
  return coordinates;
}

}  // namespace osgar::testing
