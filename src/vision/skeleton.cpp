#include "vision/skeleton.h"

#include <opencv2/imgproc.hpp>

namespace osgar::vision {

void draw_skeleton(cv::Mat& image, std::span<const data::Point2f> pose, const data::Layout& layout,
                   cv::Point2d scale, const cv::Scalar& color, int thickness) {
  constexpr int kShift = 4;  // fractional bits of OpenCV's fixed-point coordinates
  const auto is_visible = [&](int64_t j) {
    return std::abs(pose[j].x * scale.x) + std::abs(pose[j].y * scale.y) < 1e5;
  };
  const auto get_point = [&](int64_t j) {
    return cv::Point(cv::Point2d(pose[j].x * scale.x, pose[j].y * scale.y) * (1 << kShift));
  };
  for (const auto& [start_joint, end_joint] : layout.bones) {
    if (!is_visible(start_joint) || !is_visible(end_joint)) continue;
    cv::line(image, get_point(start_joint), get_point(end_joint), color, thickness, cv::LINE_AA,
             kShift);
  }
  for (int64_t j = 0; j < layout.size(); ++j) {
    if (!is_visible(j)) continue;
    cv::circle(image, get_point(j), thickness << kShift, color, cv::FILLED, cv::LINE_AA, kShift);
  }
}

cv::Mat draw_synthetic_frame(std::span<const data::Keypoints> tracks, int64_t frame_index,
                             cv::Size size) {
  static const data::Layout layout = data::get_named_layout("coco17");
  cv::Mat image(size, CV_8UC3, cv::Scalar(60, 110, 190));
  const cv::Point2d scale(size.width, size.height);
  for (const data::Keypoints& track : tracks) {
    const auto pose = data::TrackView(track, layout.size())[frame_index];
    draw_skeleton(image, pose, layout, scale, {255, 255, 255}, 1 + size.width / 640);
  }
  return image;
}

}  // namespace osgar::vision
