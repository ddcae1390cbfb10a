#include "data/readers/volleyball_tracks.h"

#include <fmt/format.h>

#include "base/parallel.h"
#include "base/strings.h"
#include "data/pose/assignment.h"
#include "data/readers/composer.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
using io::PickleValue;
namespace {

/// Reads lines of `player x1 y1 x2 y2 frame lost ...`. Ignores `lost`, which valid boxes also set.
TrackBoxes read_tracking_file(const fs::path& file, float scale) {
  TrackBoxes boxes;
  io::for_each_row(file, [&](const io::TextRow& row) {
    if (boxes.size() > kMaxPersonCount) {
      row.throw_row_error(fmt::format("exceeds the limit of {} players.", kMaxPersonCount));
    }
    if (row.fields.size() < 6) {
      row.throw_row_error("must be `player x1 y1 x2 y2 frame ...`. Download the file again.");
    }
    boxes[row.get_integer(0)][row.get_integer(5)] =
        read_box(row, 1, /*is_xywh=*/false).scale_by(scale, scale);
  });
  return boxes;
}

/// The tracking annotations found in `path`, or next to `videos_directory`.
class TrackFiles {
 public:
  TrackFiles(const fs::path& path, const fs::path& videos_directory) {
    const auto is_tracking_directory = [](const fs::path& directory) {
      return normalize_name(directory.native()).find("tracking_annotation") != std::string::npos &&
             !list_numbered_videos(directory).empty() && list_annotation_files(directory).empty();
    };
    for (const fs::path& search_root : {videos_directory.parent_path(), path}) {
      for (const fs::path& directory : list_subdirectories(search_root)) {
        const std::string name = normalize_name(directory.filename().native());
        if (!tracking_directory_.empty() || !name.starts_with("volleyball_tracking")) continue;
        const auto matches = search_directories(directory, is_tracking_directory);
        if (!matches.empty()) tracking_directory_ = matches.front();
      }
    }
    for (const fs::path& directory : {videos_directory, videos_directory.parent_path(), path}) {
      const fs::path file = directory / kComposerTracksFile;
      if (normalized_tracks_.empty() && path_exists(file))
        normalized_tracks_ = index_by_clip_id(PickleValue::load(file));
    }
  }

  /// Returns the boxes of `clip`, scaled to kVolleyballFrameSize; none if no file contains it.
  [[nodiscard]] TrackBoxes read_boxes(const AnnotatedClip& clip) const {
    const std::string clip_id = clip.get_id();
    const fs::path file = tracking_directory_ / clip_id / fmt::format("{}.txt", clip.key_frame);
    if (!tracking_directory_.empty() && path_exists(file))
      return read_tracking_file(file, get_box_scale(clip.video.name));
    if (!normalized_tracks_.contains(clip_id)) return {};
    return read_normalized_boxes(normalized_tracks_.at(clip_id), kVolleyballFrameSize.width,
                                 kVolleyballFrameSize.height);
  }

 private:
  fs::path tracking_directory_;
  std::map<std::string, PickleValue> normalized_tracks_;
};

/// Converts `boxes` to tracks. Their order differs from that of the annotated players, so actions
/// are matched by box distance in the key frame.
std::vector<Track> make_tracks(const AnnotatedClip& clip, const TrackBoxes& boxes,
                               std::span<const int64_t> offsets) {
  constexpr double kUnmatchedCost = 500;  // L1 distance in pixels
  const std::vector<PlayerAnnotation>& players = clip.annotation.players;
  const size_t column_count = players.size() + boxes.size();
  std::vector<double> costs(boxes.size() * column_count, kUnmatchedCost);
  std::vector<Track> tracks;
  for (const auto& [player_id, frame_boxes] : boxes) {
    const auto key_box = frame_boxes.find(clip.key_frame);
    for (size_t i = 0; i < players.size(); ++i) {
      const double cost = key_box != frame_boxes.end()
                              ? key_box->second.compute_l1_distance(players[i].box)
                              : kMissing;
      costs[tracks.size() * column_count + i] = std::fmin(cost, 2 * kUnmatchedCost);
    }
    Track& track = tracks.emplace_back(make_missing_track(std::ssize(offsets), 4));
    for (int64_t t = 0; t < std::ssize(offsets); ++t) {
      const auto match = frame_boxes.find(clip.key_frame + offsets[t]);
      if (match != frame_boxes.end()) set_pose(track, t, match->second.get_corners());
    }
  }
  for (size_t n = 0; const size_t i : solve_linear_assignment(costs, boxes.size(), column_count)) {
    tracks[n++].action = i < players.size() ? players[i].action : -1;
  }
  return tracks;
}

}  // namespace

std::vector<std::vector<Track>> read_volleyball_tracks(const fs::path& path,
                                                       const fs::path& videos_directory,
                                                       std::span<const AnnotatedClip> clips,
                                                       std::span<const int64_t> offsets) {
  const TrackFiles track_files(path, videos_directory);
  std::vector<std::vector<Track>> tracks_by_clip(clips.size());
  parallel_for_each(clips.size(), [&](size_t i) {
    tracks_by_clip[i] = make_tracks(clips[i], track_files.read_boxes(clips[i]), offsets);
  });
  return tracks_by_clip;
}

}  // namespace osgar::data
