#include "base/parallel.h"
#include "base/strings.h"
#include "data/builtin.h"
#include "data/readers/video_list.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

const std::vector<std::string> kClasses = {"approaching",   "departing", "kicking",    "pushing",
                                           "shaking_hands", "hugging",   "exchanging", "punching"};
/// Folds 1 and 2 of the standard five-fold split.
const std::vector<std::string> kTestPairs = {"s01s02", "s03s04", "s05s02", "s06s04",
                                             "s02s03", "s02s07", "s03s05", "s05s03"};

constexpr int64_t kPersonCount = 2;
constexpr int64_t kJointCount = 15;
constexpr int64_t kPoseSize = kJointCount * 3;  // x and y as fractions of the frame, and depth
constexpr float kFrameWidth = 640;
constexpr float kFrameHeight = 480;

/// Returns the subdirectories of subject pairs, which are named like s01s02.
std::vector<VideoEntry> list_pairs(const fs::path& directory) {
  std::vector<VideoEntry> pairs;
  for (const fs::path& path : list_subdirectories(directory)) {
    const std::string name = normalize_name(path.filename().native());
    if (name.size() != 6 || name[0] != 's' || name[3] != 's') continue;
    if (!parse_number<uint32_t>(name.substr(1, 2) + name.substr(4))) continue;
    // An archive of one pair may unpack into a nested directory of the same name.
    const fs::path nested_directory = path / path.filename();
    pairs.push_back({name, path_exists(nested_directory) ? nested_directory : path});
  }
  return pairs;
}

/// Samples `frame_count` frames of `file` into `clip.people`, and returns the length of the file.
ClipLength read_people(const fs::path& file, int64_t frame_count, Clip& clip) {
  using Poses = std::array<float, kPersonCount * kPoseSize>;
  std::map<int64_t, Poses> poses_by_frame;
  io::for_each_row(file, [&](const io::TextRow& row) {
    Poses coordinates;
    if (row.fields.size() != 1 + coordinates.size()) {
      row.throw_row_error(fmt::format(
          "has {} fields, but must have 91: the frame number, then x, y, z of 15 joints of 2 "
          "people, with decimal points. Correct the line, or download the file again.",
          row.fields.size()));
    }
    for (size_t i = 0; i < coordinates.size(); ++i) {
      const float scale = i % 3 == 0 ? kFrameWidth : kFrameHeight;
      coordinates[i] = static_cast<float>(row.get_number(i + 1) * scale);
    }
    const int64_t frame_number = row.get_integer(0);
    if (poses_by_frame.emplace(frame_number, coordinates).second) return;
    row.throw_row_error(fmt::format("duplicates frame {}. Remove one line.", frame_number));
  });
  const int64_t first_frame = poses_by_frame.begin()->first;
  if (poses_by_frame.rbegin()->first - first_frame >= std::ssize(poses_by_frame)) {
    throw_file_error(file, "has a gap in frames {} to {}. Download it again.", first_frame,
                     poses_by_frame.rbegin()->first);
  }
  clip.people.assign(kPersonCount, make_missing_track(frame_count, kJointCount));
  const auto offsets = sample_uniform_indices(std::ssize(poses_by_frame), frame_count);
  for (int64_t t = 0; t < frame_count; ++t) {
    const std::span<const float> coordinates = poses_by_frame[first_frame + offsets[t]];
    for (int64_t n = 0; n < kPersonCount; ++n) {
      set_pose(clip.people[n], t, coordinates.subspan(n * kPoseSize, kPoseSize), 3);
    }
  }
  return {.frame_count = std::ssize(poses_by_frame)};
}

/// Appends a clip without people, and its file, for each <class>/<recording> directory of `pair`.
void list_clips(const VideoEntry& pair, std::vector<Clip>& clips, std::vector<fs::path>& files) {
  for (const VideoEntry& class_directory : list_numbered_videos(pair.path)) {
    const int64_t class_number = std::stoll(class_directory.name);
    if (class_number < 1 || class_number > std::ssize(kClasses)) {
      throw_file_error(class_directory.path, "SBU's classes are 01 to 08, not {}. Remove it.",
                       class_number);
    }
    for (const VideoEntry& recording : list_numbered_videos(class_directory.path)) {
      clips.push_back({fmt::format("{}/{:02}/{:0>3}", pair.name, class_number, recording.name),
                       pair.name, static_cast<int>(class_number) - 1, pair.is_test, kFrameWidth,
                       kFrameHeight});
      files.push_back(recording.path / "skeleton_pos.txt");
    }
  }
}

}  // namespace

DatasetReader configure_sbu(ConfigSection& section) {
  fs::path path;
  section.read("path", path);
  const TestVideos test_videos(section, kTestPairs);

  return [=](const DatasetOptions& options) {
    const fs::path root =
        find_directory("data.path", path, "the SBU directory, with s01s02/, s01s03/, ...",
                       [](const fs::path& directory) { return !list_pairs(directory).empty(); });
    Dataset dataset{.layout = get_named_layout("kinect15"),
                    .frame_count = options.frame_count,
                    .classes = kClasses,
                    .max_person_count = kPersonCount};
    std::vector<fs::path> files;
    std::vector<std::string> empty_pairs;
    for (const VideoEntry& pair :
         test_videos.assign_subsets(list_pairs(root), options, dataset.warnings)) {
      const size_t previous_file_count = files.size();
      list_clips(pair, dataset.clips, files);
      if (files.size() == previous_file_count) empty_pairs.push_back(pair.name);
    }
    add_dataset_note(dataset, "Pairs with no clips", empty_pairs);
    std::vector<ClipLength> lengths(files.size());
    parallel_for_each(files.size(), [&](size_t i) {
      lengths[i] = read_people(files[i], options.frame_count, dataset.clips[i]);
    });
    set_median_clip_length(dataset, lengths, options);
    return dataset;
  };
}

}  // namespace osgar::data
