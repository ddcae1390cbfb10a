#pragma once

#include "osgar/data/video_ref.h"

// Locates and identifies videos and image directories on disk, without decoding them.

namespace osgar::data {

/// Returns the numbered images of `directory`. FrameSource::get_images() caches the result.
NumberedFiles list_images(const std::filesystem::path& directory);

/// Returns `image_paths` (the listing of `directory`) at `frame_number`, or throws UserError.
const std::filesystem::path& find_image(const NumberedFiles& image_paths, int64_t frame_number,
                                        const std::filesystem::path& directory);

/// Returns whether `path` has a video extension, or contains numbered images and no videos.
bool has_frames(const std::filesystem::path& path);
/// Returns has_frames(), except for a directory with JSON files, which is pose estimator output.
bool is_video_source(const std::filesystem::path& path);

/// Hashes samples of the content of a video or an image directory, independently of its location.
uint64_t hash_video(const std::filesystem::path& path);

/// Hashes the video of a clip and its frame at `anchor_index`. Throws UserError if a file is
/// missing. `frame_source`, which may be null, caches the directory listing.
uint64_t hash_video_clip(const VideoClipRef& video_ref, int64_t anchor_index,
                         const FrameSource* frame_source);

}  // namespace osgar::data
