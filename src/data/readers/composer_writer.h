#pragma once

#include "osgar/data/dataset.h"

// Writes the format of COMPOSER's release, from clips whose ids are <video>/<key frame>.

namespace osgar::data {

std::filesystem::path get_composer_clip_path(const std::filesystem::path& root, const Clip& clip);

/// Writes `clip`, in the layout coco17, padded with all-zero people to `min_row_count` rows.
void write_composer_clip(const std::filesystem::path& root, const Clip& clip,
                         int64_t min_row_count);

void write_composer_actions(const std::filesystem::path& root, const Dataset& dataset);

}  // namespace osgar::data
