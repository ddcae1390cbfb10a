#pragma once

#include "osgar/data/boxes.h"
#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

// Decides which detections and joints of any file format are kept.

namespace osgar::data {

constexpr int64_t kDefaultCategoryId = 1;  // COCO's person

struct DetectedJoint {
  float x = kMissing;
  float y = kMissing;
  float confidence = 1;
};

/// One object in one frame, with the values that the file has.
struct Detection {
  int64_t frame_number = 0;
  int64_t track_id = -1;
  int64_t category_id = kDefaultCategoryId;
  float confidence = kMissing;  // NaN if the file has none
  std::vector<DetectedJoint> joints = {};

  /// Sets `joints` to the corners of `box`.
  void set_box(const Box& box);
};

/// Appends `detection` to `file`, unless its confidence is below the threshold or it has no visible
/// joint. A joint is missing if it is not finite, is at (0, 0) or (-1, -1) without being the
/// corner of a box, or has a confidence that is below the threshold or not positive.
void add_detection(const Detection& detection, const PoseOptions& options, PoseFile& file);

/// Removes the poses of categories other than people, and sets `file.joint_names` to the people's.
void select_person_categories(PoseFile& file);

}  // namespace osgar::data
