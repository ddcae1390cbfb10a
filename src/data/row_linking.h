#pragma once

#include "osgar/data/pose/pose_sequence.h"

// For arrays of shape [people, frames, ...], whose row index may be an identity or only the order
// of detection. In each PoseSequence here, Pose::track_id is the row index.

namespace osgar::data {

/// Evidence on whether the rows of a clip are tracks.
struct RowContinuity {
  int64_t step_count = 0;    // poses that continue a pose of the previous frame
  int64_t switch_count = 0;  // those for which that pose is clearly in another row

  /// Returns whether the switches are too many to be the errors of a tracker.
  [[nodiscard]] bool has_frequent_switches() const;
};

/// Compares consecutive frames, or a uniform sample of them in a long clip. Ignores negative rows.
RowContinuity measure_row_continuity(const PoseSequence& clip);

/// Returns the indices of those `clips` of one file whose rows are not tracks.
std::vector<size_t> find_untracked_clips(std::span<const RowContinuity> clips);

/// Replaces the row indices of `clip` with track IDs from 0, at most as many as it has rows.
/// The result does not depend on which pose is in which row.
void link_rows(PoseSequence& clip);

}  // namespace osgar::data
