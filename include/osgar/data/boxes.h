#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// An axis-aligned box. All four coordinates are kMissing for a person who is not visible.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  [[nodiscard]] float get_width() const { return right - left; }
  [[nodiscard]] float get_height() const { return bottom - top; }
  /// Returns the four corners, as a pose in the layout `box`.
  [[nodiscard]] Keypoints get_corners() const {
    return {{left, top}, {right, top}, {right, bottom}, {left, bottom}};
  }
  [[nodiscard]] Box scale_by(float x_scale, float y_scale) const {
    return {left * x_scale, top * y_scale, right * x_scale, bottom * y_scale};
  }
  [[nodiscard]] float compute_l1_distance(const Box& other) const;

  auto operator<=>(const Box&) const = default;
};

Box compute_bounding_box(std::span<const Point2f> keypoints);

/// Approximates a detector's box: the bounding box, padded by 1/12 of its longer side.
Box compute_padded_box(std::span<const Point2f> keypoints);

/// Returns the padded box of all keypoints of `clip`, or the full frame if that box has no area.
Box compute_padded_box(const Clip& clip);

/// Returns a track in the layout `box` that has the corners of `box` in every frame.
Track make_static_track(const Box& box, int64_t frame_count, int action = -1);

/// Replaces the people of `clip` with the single full-frame track of InputModality::kFrames.
void set_full_frame_box(Clip& clip);

}  // namespace osgar::data
