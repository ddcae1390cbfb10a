#pragma once

#include "osgar/data/boxes.h"
#include "osgar/io/text_rows.h"

namespace osgar::data {

/// Returns `sample_count` evenly spaced, rounded indices from 0 to `available_count` - 1. Indices
/// repeat if `available_count` is smaller. A single sample is the middle index.
std::vector<int64_t> sample_uniform_indices(int64_t available_count, int64_t sample_count);

Track make_missing_track(int64_t frame_count, int64_t joint_count);

/// Copies `pose`, [J], into a frame of `track`. Files mark an absent person with a pose that is all
/// (0, 0), so such a pose is stored as missing.
void set_pose(Track& track, int64_t frame_index, std::span<const Point2f> pose);
/// Reads the pose from `values`, [J, channel_count], whose first two channels are x and y.
void set_pose(Track& track, int64_t frame_index, std::span<const float> values,
              int64_t channel_count);

/// Parses four fields from `first_field`: `x y width height` if `is_xywh`, else `x1 y1 x2 y2`.
Box read_box(const io::TextRow& row, size_t first_field, bool is_xywh);

/// The only class of a dataset that is read with DatasetOptions::is_unlabeled.
constexpr std::string_view kUnlabeledClass = "unlabeled";

/// Returns the first spelling of each normalized name in `labels`, in the order of stored runs.
std::vector<std::string> list_distinct_classes(std::span<const std::string> labels);

/// Throws UserError if `class_count` exceeds kMaxClassCount.
void check_class_count(size_t class_count);

/// The length of a clip in its source, before sampling.
struct ClipLength {
  int64_t frame_count = 0;
  std::optional<double> fps = {};
};

/// Stores the training clips' median of `lengths`, which has one element per clip. It is a duration
/// if any training clip has a frame rate, with kDefaultFps for the others, and else a frame count.
void set_median_clip_length(Dataset& dataset, std::span<const ClipLength> lengths,
                            const DatasetOptions& options);

/// Adds the note `<title>: <count> (<the first five names>).`, unless `names` is empty.
void add_dataset_note(Dataset& dataset, std::string_view title, std::vector<std::string> names);
/// Adds the same text as a warning.
void add_dataset_warning(Dataset& dataset, std::string_view code, std::string_view title,
                         std::vector<std::string> names);

}  // namespace osgar::data
