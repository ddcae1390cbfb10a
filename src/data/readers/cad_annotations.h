#pragma once

#include "data/readers/video_list.h"
#include "osgar/data/boxes.h"

// The sequences of the Collective Activity Dataset (CAD), and its two annotation file formats.

namespace osgar::data {

constexpr int64_t kCadMaxPersonCount = 13;
constexpr int64_t kCadClipFrameCount = 10;  // also the stride between key frames

/// The names of both the group activities and the per-person actions.
inline const std::vector<std::string> kCadClasses = {"crossing", "waiting", "queueing", "walking",
                                                     "talking"};
/// The group and per-person classes of COMPOSER's release: moving is crossing or walking.
inline const std::vector<std::string> kCadMergedClasses = {"moving", "waiting", "queueing",
                                                           "talking"};
inline const std::vector<std::string> kCadTestVideos = {"5",  "6",  "7",  "8",  "9",  "10",
                                                        "11", "15", "16", "25", "28", "29"};

/// Converts an index into kCadClasses to one into kCadMergedClasses.
int merge_cad_class(int class_index);

/// Sets the frame size of `clip` from its sequence number, `clip.video_name`.
void set_cad_frame_size(Clip& clip);

struct CadPerson {
  int action = -1;       // index into kCadClasses; -1 for NA
  int64_t track_id = 0;  // Social-CAD only
  Box box = {};

  auto operator<=>(const CadPerson&) const = default;
};

/// The people of each key frame (1, 11, 21, ...), in file order.
using CadFrames = std::map<int64_t, std::vector<CadPerson>>;

/// Returns whether `directory` contains sequences with their frames, as the original release does.
bool is_cad_directory(const std::filesystem::path& directory);

std::vector<VideoEntry> list_social_cad_files(const std::filesystem::path& directory);

/// Reads a Social-CAD file, or an annotations.txt of the original release.
CadFrames read_cad_frames(const VideoEntry& file);

/// Labels each key frame that is followed by nine frames and has a person with an action. The label
/// is the most frequent action; a tie goes to the first one in the file.
ClipLabels vote_cad_labels(const std::string& video_name, const CadFrames& frames);

}  // namespace osgar::data
