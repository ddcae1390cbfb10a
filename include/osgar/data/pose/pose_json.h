#pragma once

#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

namespace osgar::data {

/// Parses OpenPose, AlphaPose, COCO, MMPose or Ultralytics JSON as a stream, one person at a time.
/// All poses get `frame_number` if it is set; otherwise the file must name their frames. Throws
/// UserError if the file is malformed.
PoseFile read_pose_json(const std::filesystem::path& path, std::optional<int64_t> frame_number = {},
                        const PoseOptions& options = {});

/// Writes `sequence` as COCO annotations with track IDs and fps. `frame_numbers` lists the
/// processed frames, and `job_hash` identifies the video, the models and the settings.
void write_pose_json(const PoseSequence& sequence, std::span<const int64_t> frame_numbers,
                     uint64_t job_hash, bool is_complete, const std::filesystem::path& path);

/// Returns the `job_hash` that write_pose_json() stored in `path`, or nullopt for any other file.
std::optional<uint64_t> read_job_hash(const std::filesystem::path& path);

}  // namespace osgar::data
