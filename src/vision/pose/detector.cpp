#include <fmt/ranges.h>

#include <algorithm>

#include "vision/pose/stages.h"
#include "vision/video_reader.h"

namespace osgar::vision {
namespace {

constexpr int kStrides[] = {8, 16, 32};
constexpr double kPaddingValue = 114;
constexpr float kNmsIouThreshold = 0.5;

struct Detection {
  float score;
  cv::Rect2f box;
};

/// Returns the detections with score >= `threshold`. `output` has one row per cell of each stride:
/// center offset (2), log size (2), objectness, and the class scores, starting with "person".
std::vector<Detection> decode_detections(const OnnxModel& model, const OnnxOutput& output,
                                         double threshold) {
  const cv::Size input_size = model.get_input_size();
  int64_t cell_count = 0;
  for (const int stride : kStrides) cell_count += (input_size / stride).area();
  if (output.shape.size() != 2 || output.shape[0] != cell_count || output.shape[1] < 6) {
    model.throw_error(fmt::format(
        "has output shape {}; expected YOLOX's [{}, 85], with one row per grid cell. Export it "
        "without NMS and box decoding.",
        output.shape, cell_count));
  }
  std::vector<Detection> detections;
  const float* row = output.values.data();
  for (const int stride : kStrides) {
    const cv::Size grid_size = input_size / stride;
    for (int cell = 0; cell < grid_size.area(); ++cell, row += output.shape[1]) {
      if (!(row[4] * row[5] >= threshold)) continue;
      const cv::Point2f corner = cv::Point(cell % grid_size.width, cell / grid_size.width);
      const cv::Point2f center = (corner + cv::Point2f(row[0], row[1])) * stride;
      const cv::Point2f half_size = cv::Point2f(std::exp(row[2]), std::exp(row[3])) * stride / 2;
      if (!(cv::norm(half_size) + cv::norm(center) < 100.0 * input_size.width)) {
        model.throw_error("outputs out-of-range box coordinates. Export it without box decoding.");
      }
      detections.push_back({row[4] * row[5], {center - half_size, center + half_size}});
    }
  }
  return detections;
}

}  // namespace

std::vector<data::Box> detect_people(OnnxModel& model, const cv::Mat& image, double threshold) {
  const cv::Size2f image_size = image.size();
  const cv::Size2f input_size = model.get_input_size();
  const float resize_ratio =
      std::min(input_size.width / image_size.width, input_size.height / image_size.height);
  const cv::Size scaled_size(std::max(cvRound(image_size.width * resize_ratio), 1),
                             std::max(cvRound(image_size.height * resize_ratio), 1));
  const cv::Mat input_image(model.get_input_size(), CV_8UC3, cv::Scalar::all(kPaddingValue));
  resize_image(image, scaled_size).copyTo(input_image({{0, 0}, scaled_size}));

  std::vector<Detection> detections =
      decode_detections(model, model.run_inference({&input_image, 1}).front().front(), threshold);
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
  const float scale = 1 / resize_ratio;
  std::vector<cv::Rect2f> kept_boxes;
  std::vector<data::Box> person_boxes;
  for (const Detection& detection : detections) {
    const cv::Rect2f& box = detection.box;
    const auto is_overlapping = [&](const cv::Rect2f& kept_box) {
      return 1 - cv::jaccardDistance(box, kept_box) > kNmsIouThreshold;
    };
    if (std::ssize(kept_boxes) == data::kMaxPersonCount) break;
    if (std::ranges::any_of(kept_boxes, is_overlapping)) continue;
    kept_boxes.push_back(box);
    person_boxes.push_back(data::Box{box.x, box.y, box.br().x, box.br().y}.scale_by(scale, scale));
  }
  return person_boxes;
}

}  // namespace osgar::vision
