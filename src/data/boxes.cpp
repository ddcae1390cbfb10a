#include "osgar/data/boxes.h"

namespace osgar::data {

float Box::compute_l1_distance(const Box& other) const {
  return std::abs(left - other.left) + std::abs(top - other.top) + std::abs(right - other.right) +
         std::abs(bottom - other.bottom);
}

Box compute_bounding_box(std::span<const Point2f> keypoints) {
  Box box{kMissing, kMissing, kMissing, kMissing};  // fmin and fmax ignore NaN
  for (const auto [x, y] : keypoints) {
    box = {std::fmin(box.left, x), std::fmin(box.top, y), std::fmax(box.right, x),
           std::fmax(box.bottom, y)};
  }
  return box;
}

Box compute_padded_box(std::span<const Point2f> keypoints) {
  const Box box = compute_bounding_box(keypoints);
  const float margin = std::max(box.get_width(), box.get_height()) / 12;
  return {box.left - margin, box.top - margin, box.right + margin, box.bottom + margin};
}

Box compute_padded_box(const Clip& clip) {
  Keypoints points;
  for (const Track& track : clip.people) {
    points.insert(points.end(), track.keypoints.begin(), track.keypoints.end());
  }
  const Box box = compute_padded_box(points);
  return box.get_width() > 0 ? box : Box{0, 0, clip.width, clip.height};
}

Track make_static_track(const Box& box, int64_t frame_count, int action) {
  Track track{.action = action};
  for (int64_t t = 0; t < frame_count; ++t) {
    std::ranges::copy(box.get_corners(), std::back_inserter(track.keypoints));
  }
  return track;
}

void set_full_frame_box(Clip& clip) {
  const int64_t frame_count = std::ssize(clip.video_ref.frame_numbers);
  clip.people = {make_static_track({0, 0, clip.width, clip.height}, frame_count)};
}

}  // namespace osgar::data
