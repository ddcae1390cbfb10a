#include <fmt/ranges.h>

#include <opencv2/imgproc.hpp>

#include "vision/pose/stages.h"

namespace osgar::vision {
namespace {

constexpr int kJointCount = 17;  // whole-body models list these COCO joints first
constexpr double kBoxPadding = 1.25;

struct Peak {
  cv::Point2d position;  // normalized to the crop
  double confidence = 0;
};

/// Returns `box` scaled by kBoxPadding and extended to `aspect_ratio` (width / height).
cv::Rect2d compute_crop(const data::Box& box, double aspect_ratio) {
  const double width =
      kBoxPadding * std::max<double>({1, box.get_width(), box.get_height() * aspect_ratio});
  const double height = width / aspect_ratio;
  return {(box.left + box.right - width) / 2, (box.top + box.bottom - height) / 2, width, height};
}

cv::Point2d compute_quarter_offset(const cv::Mat1f& heatmap, cv::Point peak) {
  if (!cv::Rect(1, 1, heatmap.cols - 2, heatmap.rows - 2).contains(peak)) return {};
  const auto compute_offset = [&](cv::Point step) {
    const float slope = heatmap(peak + step) - heatmap(peak - step);
    return slope == 0 ? 0 : std::copysign(0.25, slope);
  };
  return {compute_offset({1, 0}), compute_offset({0, 1})};
}

/// Returns one Newton step on the log-heatmap, which is quadratic near a peak (Zhang et al. 2020).
cv::Point2d compute_newton_offset(const cv::Mat1f& heatmap, cv::Point peak) {
  cv::Mat1f blurred_heatmap;
  cv::GaussianBlur(heatmap, blurred_heatmap, {11, 11}, 0, 0, cv::BORDER_CONSTANT);
  const auto get_log = [&](int x, int y) {
    const int row = std::clamp(peak.y + y, 0, heatmap.rows - 1);
    const int column = std::clamp(peak.x + x, 0, heatmap.cols - 1);
    return std::log(std::max<double>(blurred_heatmap(row, column), 1e-10));
  };
  const double dxy = (get_log(1, 1) - get_log(1, -1) - get_log(-1, 1) + get_log(-1, -1)) / 4;
  const cv::Matx22d hessian(get_log(1, 0) - 2 * get_log(0, 0) + get_log(-1, 0), dxy, dxy,
                            get_log(0, 1) - 2 * get_log(0, 0) + get_log(0, -1));
  const cv::Vec2d difference(get_log(1, 0) - get_log(-1, 0), get_log(0, 1) - get_log(0, -1));
  const cv::Vec2d step = -(hessian.inv() * difference) / 2;
  return cv::norm(step) < 2 ? cv::Point2d(step) : cv::Point2d();  // a flat heatmap has no maximum
}

Peak find_heatmap_peak(OnnxOutput& heatmaps, size_t joint_index, KeypointDecoding decoding) {
  const cv::Size size(static_cast<int>(heatmaps.shape[2]), static_cast<int>(heatmaps.shape[1]));
  const cv::Mat1f heatmap(size.height, size.width, &heatmaps.values[joint_index * size.area()]);
  double confidence = 0;
  cv::Point peak_cell;
  cv::minMaxLoc(heatmap, nullptr, &confidence, nullptr, &peak_cell);
  const bool is_dark = decoding == KeypointDecoding::kDark;
  const auto compute_offset = is_dark ? compute_newton_offset : compute_quarter_offset;
  const cv::Point2d position = cv::Point2d(peak_cell) + compute_offset(heatmap, peak_cell);
  const cv::Size extent = is_dark ? size - cv::Size(1, 1) : size;
  return {{position.x / extent.width, position.y / extent.height}, confidence};
}

Peak find_simcc_peak(std::span<const OnnxOutput> outputs, size_t joint_index) {
  const auto find_axis_peak = [&](const OnnxOutput& axis) {
    const auto row = std::span(axis.values).subspan(joint_index * axis.shape[1], axis.shape[1]);
    const auto index = std::ranges::max_element(row) - row.begin();
    return std::pair(static_cast<double>(index) / static_cast<double>(row.size()), row[index]);
  };
  const auto [x, x_confidence] = find_axis_peak(outputs[0]);
  const auto [y, y_confidence] = find_axis_peak(outputs[1]);
  return {{x, y}, std::min(x_confidence, y_confidence)};
}

void check_outputs(const OnnxModel& model, std::span<const OnnxOutput> outputs, bool is_simcc) {
  const auto is_valid = [&](size_t i) {
    if (i >= outputs.size()) return false;
    return outputs[i].shape.size() == (is_simcc ? 2 : 3) && outputs[i].shape[0] >= kJointCount;
  };
  if (is_valid(0) && (!is_simcc || is_valid(1))) return;
  model.throw_error(fmt::format("outputs shape {}; expected {} for 17 joints. Check pose.name.",
                                outputs[0].shape, is_simcc ? "x and y vectors" : "heatmaps"));
}

}  // namespace

std::vector<data::Keypoints> estimate_poses(OnnxModel& model, const EstimatorConfig& config,
                                            const cv::Mat& image,
                                            std::span<const data::Box> boxes) {
  const cv::Size size = model.get_input_size();
  // ViTPose maps the far edges of the crop to the last pixel, and other models to one past it.
  const cv::Size extent = config.decoding == KeypointDecoding::kDark ? size - cv::Size(1, 1) : size;
  std::vector<cv::Mat> crop_images;
  for (const data::Box& box : boxes) {
    const auto [x, y, width, height] = compute_crop(box, size.aspectRatio());
    const cv::Matx23d transform(width / extent.width, 0, x, 0, height / extent.height, y);
    cv::warpAffine(image, crop_images.emplace_back(), transform, size,
                   static_cast<int>(cv::INTER_LINEAR) | cv::WARP_INVERSE_MAP);
  }
  const bool is_simcc = config.decoding == KeypointDecoding::kSimcc;
  std::vector<data::Keypoints> poses;
  for (OnnxOutputs& outputs : model.run_inference(crop_images)) {
    check_outputs(model, outputs, is_simcc);
    const cv::Rect2d crop = compute_crop(boxes[poses.size()], size.aspectRatio());
    data::Keypoints& pose = poses.emplace_back(kJointCount, data::kMissingPoint);
    for (size_t j = 0; j < kJointCount; ++j) {
      const Peak peak = is_simcc ? find_simcc_peak(outputs, j)
                                 : find_heatmap_peak(outputs[0], j, config.decoding);
      if (!(peak.confidence > 0) || peak.confidence < config.min_confidence) continue;
      pose[j].x = static_cast<float>(crop.x + peak.position.x * crop.width);
      pose[j].y = static_cast<float>(crop.y + peak.position.y * crop.height);
    }
  }
  return poses;
}

}  // namespace osgar::vision
