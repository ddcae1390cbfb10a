#pragma once

#include "data/split.h"

// These functions describe a split. "Test" clips are the evaluated ones, possibly validation clips.

namespace osgar::report {

/// Returns the clip counts by class and by video, each video's frame size and coordinate range, and
/// the dataset's notes and warnings. The text ends in a newline.
std::string format_split_text(const data::Dataset& dataset, const data::Split& split);

/// Returns that text for a `config` that data::make_split() rejects. It shows the dataset's own
/// training and test clips, and every class that `config` does not name is known.
std::string format_invalid_split_text(const data::Dataset& dataset,
                                      const data::SplitConfig& config);

/// Returns the same data as a JSON object and a newline. `train` and `test_*` are clip counts.
std::string format_split_json(const data::Dataset& dataset, const data::Split& split);

/// Writes train.txt, test_known.txt and test_unknown.txt, with one clip ID per line.
void write_clip_lists(const data::Dataset& dataset, const data::Split& split,
                      const std::filesystem::path& output_directory);

}  // namespace osgar::report
