#pragma once

#include <map>

#include "osgar/data/pose/pose_sequence.h"

namespace osgar::data {

/// Counts what was dropped from pose input, and where the remaining joints lie.
struct PoseStatistics {
  int64_t person_count = 0;
  int64_t joint_count = 0;
  int64_t low_confidence_person_count = 0;
  int64_t low_confidence_joint_count = 0;
  int64_t other_category_count = 0;            // detections that are not people
  int64_t outside_joint_count = 0;             // outside the frame
  int64_t transposed_outside_joint_count = 0;  // outside the frame with width and height swapped
  int64_t outlier_joint_count = 0;             // beyond twice the frame's width or height
  int64_t outlier_person_count = 0;            // with such a joint
  int64_t unscaled_person_count = 0;           // in normalized coordinates, in a file of pixels

  PoseStatistics& operator+=(const PoseStatistics& other);
};

/// An object class of a detector, such as a person or a ball.
struct PoseCategory {
  std::string name = {};
  std::vector<std::string> joint_names = {};
};

/// The detections of one video or clip, in the joint layout and units of the input.
struct PoseFile {
  std::deque<Pose> poses;                      // in file order
  std::vector<std::string> joint_names;        // empty if the file names none
  std::vector<FrameSize> frame_sizes;          // one per listed image
  std::vector<int64_t> frame_numbers;          // every referenced frame, with or without people
  std::vector<int64_t> category_ids;           // parallel to `poses`, or empty if all are people
  std::map<int64_t, PoseCategory> categories;  // by ID
  PoseStatistics statistics;
  std::optional<double> fps;
  bool is_openpose = false;
  bool lists_empty_frames = false;
  bool is_numbered_by_order = false;  // the frame numbers are the ranks of the image names
  bool may_count_from_one = false;    // the format may number the frames of a video file from 1
  bool is_extracted = false;          // written by osgar, so `frame_numbers` is exhaustive
  bool is_complete = false;           // extracted from the entire video
};

}  // namespace osgar::data
