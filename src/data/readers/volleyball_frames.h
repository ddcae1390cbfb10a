#pragma once

#include "data/readers/video_list.h"

namespace osgar::data {

/// Returns whether `directory` is the original videos/, with an image directory per clip.
bool is_volleyball_directory(const std::filesystem::path& directory);

/// Reads the clips that have frames, with the players' boxes and actions. Boxes come from the
/// directory volleyball_tracking_annotation or from tracks_normalized.pkl; without either, the key
/// frame's boxes are repeated. The caller sets the classes and max_person_count.
/// offsets: [T], frame numbers relative to the key frame
Dataset read_volleyball_frames(const std::filesystem::path& path,
                               const std::vector<int64_t>& offsets, const TestVideos& test_videos,
                               const DatasetOptions& options);

}  // namespace osgar::data
