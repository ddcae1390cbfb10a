#pragma once

#include "data/readers/video_list.h"
#include "io/pickle/value.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/boxes.h"

// The format of COMPOSER's Volleyball and CAD releases: joints/<video>/<key frame>.pickle is a dict
// from frame number to an array [N, 17, 3] of x, y and the joint index. The frames are in
// videos/<video>/<key frame>/, and the tracked boxes in tracks_normalized.pkl.

namespace osgar::data {

constexpr int64_t kComposerJointCount = 17;
constexpr std::string_view kComposerTracksFile = "tracks_normalized.pkl";

/// Returns the values of `dict`, whose keys are frame numbers as integers or strings.
std::map<int64_t, io::PickleValue> index_by_frame(const io::PickleValue& dict);

/// Returns the values of `dict`, whose keys are (video, key frame), by clip id.
std::map<std::string, io::PickleValue> index_by_clip_id(const io::PickleValue& dict);

using TrackBoxes = std::map<int64_t, std::map<int64_t, Box>>;  // by track ID and frame number

/// Reads one clip of tracks_normalized.pkl, a dict: frame number -> zero-padded [N, 4] of y1, x1,
/// y2, x2 as fractions of the frame. Returns boxes in pixels, with the row index as the track ID.
TrackBoxes read_normalized_boxes(const io::PickleValue& frame_dict, float frame_width,
                                 float frame_height);

/// Returns the directory that contains joints/, or videos/ for an RGB `modality`: at or below
/// `path`, or its parent if `path` is joints/ or videos/. If there are several, `is_expected`
/// selects one.
std::filesystem::path find_composer_release(const std::filesystem::path& path,
                                            std::string_view description,
                                            const DirectoryPredicate& is_expected,
                                            InputModality modality = InputModality::kKeypoints);

struct ComposerRelease {
  std::filesystem::path root;
  std::vector<int64_t> frame_offsets;   // [T], relative to the key frame
  std::vector<VideoEntry> label_files;  // includes videos that have no keypoints
  std::function<ClipLabels(const VideoEntry& label_file)> read_labels;
  std::string missing_labels_hint;   // the remedy for a video that is not in label_files
  std::vector<std::string> actions;  // the names of ids 1, 2, ... in the action pickle
  std::function<void(Clip&)> set_frame_size = {};  // required for RGB input
};

/// Reads the clips that have both a label and keypoints, or frames for RGB input, and adds notes
/// that list the others. The caller sets the classes and max_person_count.
Dataset read_composer_release(const ComposerRelease& release, const TestVideos& test_videos,
                              const DatasetOptions& options);

}  // namespace osgar::data
