#pragma once

#include "data/readers/video_list.h"

namespace osgar::data {

/// Reads the players' boxes and actions, without opening an image. If every clip has tracks, a clip
/// has their frames at `offsets`; otherwise it has only its key frame, so Dataset::frame_count
/// is 1. The caller sets the classes and max_person_count. offsets: [T], frame numbers relative to
/// the key frame
Dataset read_volleyball_boxes(const std::filesystem::path& path,
                              const std::vector<int64_t>& offsets, const TestVideos& test_videos,
                              const DatasetOptions& options);

}  // namespace osgar::data
