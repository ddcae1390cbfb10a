#pragma once

#include "osgar/data/pose/pose_options.h"
#include "osgar/data/pose/pose_sequence.h"

namespace osgar::data {

/// Gives every pose a track ID that is unique within its frame, and adds a note if any ID changes.
/// Poses whose ID is missing or duplicated are matched to the tracks of the last 0.5 s, at minimum
/// total distance. TrackMode::kAuto also links IDs that last one frame, joins the fragments of a
/// track under its first ID, and ignores all IDs if they often jump between people.
/// The result does not depend on the order of poses within a frame.
void link_tracks(PoseSequence& sequence, double fps, TrackMode mode = TrackMode::kAuto);

}  // namespace osgar::data
