#include "data/pose/pyskl_poses.h"

#include <fmt/ranges.h>

#include "data/pose/detections.h"

namespace osgar::data {
namespace {

using io::PickleValue;

constexpr std::string_view kLayoutHint =
    "For other joints, set data.layout, or data.input_layout to convert them.";

FrameSize read_image_shape(const PickleValue& image_shape) {
  const std::vector<float> dimensions = image_shape.to_vector<float>();
  const auto is_valid = [](float value) { return value > 0 && std::isfinite(value); };
  if (dimensions.size() < 2 || !std::ranges::all_of(dimensions, is_valid)) {
    image_shape.throw_invalid_value(fmt::format("is ({}), but must be a positive (height, width).",
                                                fmt::join(dimensions, ", ")));
  }
  return {dimensions[1], dimensions[0]};
}

/// Returns the array `key`, which must have `shape`, or no values if it is absent or None.
template <typename Number>
std::vector<Number> read_optional_array(const PickleValue& annotation, std::string_view key,
                                        std::span<const int64_t> shape) {
  const std::optional<PickleValue> array = annotation.find(key);
  if (!array || array->is_none()) return {};
  if (!std::ranges::equal(array->get_shape(), shape)) {
    array->throw_invalid_value(
        fmt::format("has shape ({}), but \"keypoint\" requires ({}). Correct the file.",
                    fmt::join(array->get_shape(), ", "), fmt::join(shape, ", ")));
  }
  return array->to_vector<Number>();
}

/// Reads `keypoint`, [people, frames, J, 2], and `keypoint_score`. Returns the frame count.
int64_t read_dense_poses(const PickleValue& annotation, int64_t joint_count,
                         const PoseOptions& options, PoseFile& file) {
  const PickleValue array = annotation["keypoint"];
  const std::vector<int64_t>& shape = array.get_shape();
  if (shape.size() != 4 || shape[0] > kMaxPersonCount || shape[2] != joint_count || shape[3] != 2) {
    array.throw_invalid_value(fmt::format(
        "has shape ({}), but must be (people, frames, {}, 2), with at most {} people. {} Scores "
        "belong in \"keypoint_score\", and 3-D is not supported.",
        fmt::join(shape, ", "), joint_count, kMaxPersonCount, kLayoutHint));
  }
  const std::vector<float> values = array.to_vector<float>();
  const auto scores =
      read_optional_array<float>(annotation, "keypoint_score", std::span(shape).first(3));
  Detection detection{.joints = std::vector<DetectedJoint>(joint_count)};
  for (int64_t t = 0; t < shape[1] && !values.empty(); ++t) {
    for (int64_t row = 0; row < shape[0]; ++row) {
      detection.frame_number = t;
      detection.track_id = row;
      for (int64_t i = (row * shape[1] + t) * joint_count;
           DetectedJoint& joint : detection.joints) {
        joint = {values[2 * i], values[2 * i + 1], scores.empty() ? 1 : scores[i]};
        ++i;
      }
      add_detection(detection, options, file);
    }
  }
  return shape[1];
}

/// Reads `keypoint`, [detections, J, 3], `frame_inds` and `box_score`. Returns the frame count.
int64_t read_compressed_poses(const PickleValue& annotation, int64_t joint_count,
                              const PoseOptions& options, PoseFile& file) {
  const PickleValue array = annotation["keypoint"];
  const std::vector<int64_t>& shape = array.get_shape();
  if (shape[1] != joint_count || shape[2] != 3) {
    array.throw_invalid_value(
        fmt::format("has shape ({}), but must be (detections, {}, 3) with \"frame_inds\". {}",
                    fmt::join(shape, ", "), joint_count, kLayoutHint));
  }
  const std::vector<float> values = array.to_vector<float>();
  const auto row_shape = std::span(shape).first(1);
  const auto frame_numbers = read_optional_array<int64_t>(annotation, "frame_inds", row_shape);
  const auto box_scores = read_optional_array<float>(annotation, "box_score", row_shape);
  const int64_t frame_count = annotation["total_frames"].to_int();
  Detection detection{.joints = std::vector<DetectedJoint>(joint_count)};
  std::map<int64_t, int64_t> row_counts;  // by frame number
  for (size_t i = 0, offset = 0; i < frame_numbers.size(); ++i) {
    detection.frame_number = frame_numbers[i];
    detection.track_id = row_counts[detection.frame_number]++;
    if (detection.frame_number < 0 || detection.frame_number >= frame_count ||
        detection.track_id >= kMaxPersonCount) {
      annotation["frame_inds"].throw_invalid_value(fmt::format(
          "has {}, but each frame must be below total_frames={} and occur at most {} times.",
          detection.frame_number, frame_count, kMaxPersonCount));
    }
    if (!box_scores.empty()) detection.confidence = box_scores[i];
    for (DetectedJoint& joint : detection.joints) {
      joint = {values[offset], values[offset + 1], values[offset + 2]};
      offset += 3;
    }
    add_detection(detection, options, file);
  }
  std::ranges::stable_sort(file.poses, {}, &Pose::frame_number);
  return frame_count;
}

}  // namespace

bool is_compressed_annotation(const io::PickleValue& annotation) {
  const std::optional<PickleValue> frame_numbers = annotation.find("frame_inds");
  return frame_numbers && !frame_numbers->is_none() &&
         annotation["keypoint"].get_shape().size() == 3;
}

PoseFile read_pyskl_poses(const io::PickleValue& annotation, int64_t joint_count,
                          const PoseOptions& options) {
  PoseFile file;
  const int64_t frame_count = is_compressed_annotation(annotation)
                                  ? read_compressed_poses(annotation, joint_count, options, file)
                                  : read_dense_poses(annotation, joint_count, options, file);
  if (frame_count < 0 || frame_count > kMaxVideoFrameCount) {
    annotation.throw_invalid_value(
        fmt::format("has {} frames; expected 0 to {}.", frame_count, kMaxVideoFrameCount));
  }
  file.frame_numbers = {0, frame_count - 1};
  file.frame_sizes = {read_image_shape(annotation["img_shape"])};
  file.category_ids.clear();
  return file;
}

}  // namespace osgar::data
