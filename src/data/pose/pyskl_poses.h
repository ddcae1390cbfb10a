#pragma once

#include "io/pickle/value.h"
#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

namespace osgar::data {

/// Parses the detections of a PYSKL `annotation` whose poses have `joint_count` joints. The poses
/// are sorted by frame, and Pose::track_id is the row. `frame_numbers` has the first and the last
/// frame, and `frame_sizes` one size. Throws UserError if the annotation is malformed.
PoseFile read_pyskl_poses(const io::PickleValue& annotation, int64_t joint_count,
                          const PoseOptions& options);

/// Returns whether `annotation` has the form of `--compress`, whose rows are never tracks.
bool is_compressed_annotation(const io::PickleValue& annotation);

}  // namespace osgar::data
