#pragma once

#include "osgar/config/section.h"

namespace osgar::data {

/// Selects the source of track IDs.
enum class TrackMode : uint8_t {
  kAuto,  // the input's, repaired where they are missing or discontinuous
  kKeep,  // the input's, wherever they are unique
  kLink,  // the tracker's; the input's are ignored
};

/// Selects how the names of images or per-frame files become frame numbers.
enum class FrameNumbering : uint8_t {
  kAuto,   // kName, but kOrder for Unix timestamps; ambiguous numbers are an error
  kName,   // the number in which the names differ
  kOrder,  // 0, 1, ... in natural order of the names
};

/// The interpretation of pose input, which is the same for every file format.
struct PoseOptions {
  std::vector<std::string> input_joints = {};  // if empty, the file's, or inferred from their count
  double min_joint_confidence = 0.05;
  double min_person_confidence = 0.05;
  TrackMode track_mode = TrackMode::kAuto;
  FrameNumbering frame_numbering = FrameNumbering::kAuto;
};

/// Reads the keys input_layout, min_joint_confidence, min_person_confidence, tracks and
/// frame_numbers. Messages refer to them as keys of the section `data`.
PoseOptions read_pose_options(ConfigSection& section);

}  // namespace osgar::data
