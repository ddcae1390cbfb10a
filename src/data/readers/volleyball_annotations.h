#pragma once

#include "base/strings.h"
#include "data/readers/video_list.h"
#include "osgar/data/boxes.h"

namespace osgar::data {

/// The coordinates of every video are scaled to this size.
constexpr FrameSize kVolleyballFrameSize = {1280, 720};

inline const std::vector<std::string> kVolleyballClasses = {
    "r_set", "r_spike", "r_pass", "r_winpoint", "l_set", "l_spike", "l_pass", "l_winpoint"};
inline const std::vector<std::string> kVolleyballActions = {"blocking", "digging",  "falling",
                                                            "jumping",  "moving",   "setting",
                                                            "spiking",  "standing", "waiting"};

bool is_1080p_video(std::string_view video_name);

/// Returns the factor from the native resolution of a video to kVolleyballFrameSize.
float get_box_scale(std::string_view video_name);

struct PlayerAnnotation {
  Box box;          // in the key frame, scaled to kVolleyballFrameSize
  int action = -1;  // index into kVolleyballActions; -1 for an unrecognized name
};

struct VolleyballAnnotation {
  int label = 0;
  std::vector<PlayerAnnotation> players = {};
};

/// Returns the clip annotations of one video, by key frame.
std::map<int64_t, VolleyballAnnotation> read_volleyball_annotations(const VideoEntry& file);

/// One line of a video's annotations.txt.
struct AnnotatedClip {
  VideoEntry video;  // its path is that file
  int64_t key_frame = 0;
  VolleyballAnnotation annotation;

  [[nodiscard]] std::string get_id() const { return video.make_clip(key_frame).id; }
  /// Returns the directory of the clip's frames in the original release; it need not exist.
  [[nodiscard]] std::filesystem::path get_image_directory() const {
    return video.path.parent_path() / std::to_string(key_frame);
  }
};

std::vector<AnnotatedClip> read_annotated_clips(std::span<const VideoEntry> annotation_files);

/// Returns a dataset of `clips`, in the same order, in which every frame has the key frame's boxes.
/// offsets: [T], frame numbers relative to the key frame
Dataset make_box_dataset(std::span<const AnnotatedClip> clips, const std::vector<int64_t>& offsets);

/// Returns pointers into `dataset.clips`, by video name in natural order.
std::map<std::string, std::vector<Clip*>, decltype(&natural_less)> group_clips_by_video(
    Dataset& dataset);

}  // namespace osgar::data
