#pragma once

#include "data/readers/volleyball_annotations.h"

namespace osgar::data {

/// Returns the box tracks of each of `clips`, with the players' actions; none for a clip that no
/// file covers. They come from the directory volleyball_tracking_annotation or else from
/// tracks_normalized.pkl, in `path` or next to `videos_directory`.
/// offsets: [T], frame numbers relative to the key frame
std::vector<std::vector<Track>> read_volleyball_tracks(
    const std::filesystem::path& path, const std::filesystem::path& videos_directory,
    std::span<const AnnotatedClip> clips, std::span<const int64_t> offsets);

}  // namespace osgar::data
