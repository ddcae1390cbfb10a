#include "data/pose/pose_tables.h"

#include "base/file_io.h"
#include "base/strings.h"
#include "data/pose/detections.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

constexpr int64_t kMaxMotBytes = int64_t{1} << 30;
constexpr size_t kLabelBoxFieldCount = 5;  // the class and the box
constexpr size_t kMaxTrailingFieldCount = 2;

float get_float(const io::TextRow& row, size_t field_index) {
  return static_cast<float>(row.get_number(field_index));
}

/// Reads the keypoints of a label, or else its box. Returns the index of the next field.
size_t read_label_joints(const io::TextRow& row, const PoseOptions& options, Detection& detection) {
  const size_t value_count = row.fields.size() - kLabelBoxFieldCount;
  if (value_count <= kMaxTrailingFieldCount) {
    const float x = get_float(row, 1);
    const float y = get_float(row, 2);
    const float half_width = get_float(row, 3) / 2;
    const float half_height = get_float(row, 4) / 2;
    detection.set_box({x - half_width, y - half_height, x + half_width, y + half_height});
    return kLabelBoxFieldCount;
  }
  // Only the field count shows that the joints have no confidence.
  const size_t expected_count = options.input_joints.empty() ? 17 : options.input_joints.size();
  const bool has_pairs = value_count >= 2 * expected_count && value_count < 3 * expected_count &&
                         value_count <= 2 * expected_count + kMaxTrailingFieldCount;
  detection.joints.assign(has_pairs ? expected_count : value_count / 3, {});
  size_t field_index = kLabelBoxFieldCount;
  for (DetectedJoint& joint : detection.joints) {
    joint.x = get_float(row, field_index++);
    joint.y = get_float(row, field_index++);
    if (!has_pairs) joint.confidence = get_float(row, field_index++);
  }
  return field_index;
}

bool is_mot_row(const io::TextRow& row) {
  const auto is_integer = [](std::string_view field) {
    const std::optional<double> value = parse_number<double>(field);
    return value && *value == std::floor(*value);
  };
  return row.fields.size() >= 7 && row.fields.size() <= 10 && is_integer(row.fields[0]) &&
         is_integer(row.fields[1]);
}

}  // namespace

PoseFile read_ultralytics_labels(const std::filesystem::path& path, int64_t frame_number,
                                 const PoseOptions& options) {
  PoseFile file{.may_count_from_one = true};
  if (trim_whitespace(read_byte_range(path, 0, 4096)).empty()) return file;
  io::for_each_row(path, [&](const io::TextRow& row) {
    const size_t field_count = row.fields.size();
    if (field_count < kLabelBoxFieldCount ||
        (field_count - kLabelBoxFieldCount) / 3 > kMaxJointCount) {
      row.throw_row_error(fmt::format(
          "has {} fields, but an Ultralytics label is a class, a box and up to {} keypoints.",
          field_count, kMaxJointCount));
    }
    Detection detection{.frame_number = frame_number, .category_id = row.get_integer(0)};
    const size_t next_field = read_label_joints(row, options, detection);
    if (next_field == kLabelBoxFieldCount) {
      if (file.joint_names.empty()) file.joint_names = get_named_layout("box").joints;
      file.categories[detection.category_id].name = detection.category_id == 0 ? "person" : "other";
    }
    const size_t trailing_count = field_count - next_field;
    // A single trailing field is a confidence, which is below 1, or a track ID, which is not.
    const bool has_id =
        trailing_count == 2 || (trailing_count == 1 && row.get_number(next_field) >= 1);
    if (has_id) detection.track_id = row.get_integer(field_count - 1);
    if (trailing_count > (has_id ? 1U : 0U)) detection.confidence = get_float(row, next_field);
    add_detection(detection, options, file);
  });
  return file;
}

PoseFile read_mot_boxes(const std::filesystem::path& path, const PoseOptions& options) {
  PoseFile file{.joint_names = get_named_layout("box").joints, .may_count_from_one = true};
  size_t field_count = 0;
  const auto read_row = [&](const io::TextRow& row) {
    if (field_count == 0 && !is_mot_row(row)) throw_unsupported_format(path);
    if (field_count == 0) field_count = row.fields.size();
    if (row.fields.size() != field_count) {
      row.throw_row_error(fmt::format("has {} fields, but the first row has {}. Correct the line.",
                                      row.fields.size(), field_count));
    }
    Detection detection{.frame_number = row.get_integer(0), .track_id = row.get_integer(1)};
    const Box box = read_box(row, 2, /*is_xywh=*/true);
    if (detection.frame_number < 0 || box.get_width() < 0 || box.get_height() < 0) {
      row.throw_row_error("has a negative frame, width or height, so it is not a MOT box.");
    }
    detection.set_box(box);
    if (const float confidence = get_float(row, 6); confidence != -1)  // -1 marks an unused field
      detection.confidence = confidence;
    if (file.frame_numbers.empty() || file.frame_numbers.back() != detection.frame_number)
      file.frame_numbers.push_back(detection.frame_number);
    add_detection(detection, options, file);
  };
  io::for_each_row(path, read_row, kMaxMotBytes);
  return file;
}

void throw_unsupported_format(const std::filesystem::path& path) {
  throw_file_error(path,
                   "this format is unsupported. Provide OpenPose, AlphaPose, COCO, MMPose or "
                   "Ultralytics JSON, the directory of Ultralytics .txt labels, or MOT boxes "
                   "(7 to 10 numbers per row, with decimal points).");
}

}  // namespace osgar::data
