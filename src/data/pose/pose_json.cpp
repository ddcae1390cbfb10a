#include "osgar/data/pose/pose_json.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/file_io.h"
#include "base/strings.h"
#include "data/pose/detections.h"
#include "data/pose/frame_names.h"
#include "data/pose/non_finite_filter.h"
#include "osgar/base/error.h"

namespace osgar::data {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 16;
constexpr int64_t kNoImage = -1;

/// Returns the first of `keys` that `object` has, or null.
const Json* find_field(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto field = object.find(key); field != object.end()) return &*field;
  }
  return nullptr;
}

/// Converts a number, which may be quoted. Null and an empty string give NaN.
std::optional<double> parse_json_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return kMissing;
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = trim_whitespace(value.get_ref<const std::string&>());
  return text.empty() ? kMissing : parse_number<double>(text);
}

/// Throws Json::type_error for a value that is neither a number nor a boolean.
float read_joint_value(const Json& value) {
  const std::optional<double> number = parse_json_number(value);
  return number ? static_cast<float>(*number) : value.get<float>();
}

/// Returns the first of `keys` that is a finite number, or a list of one.
std::optional<double> find_number(const Json& object,
                                  std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Json* value = find_field(object, {key});
    if (value == nullptr) continue;
    const auto number =
        parse_json_number(value->is_array() && value->size() == 1 ? value->front() : *value);
    if (number && std::abs(*number) < 1e15) return number;
  }
  return std::nullopt;
}

int64_t read_id(const Json& object, std::initializer_list<std::string_view> keys,
                int64_t default_id) {
  return static_cast<int64_t>(find_number(object, keys).value_or(default_id));
}

/// Reads the joints of `person` from `points`: {x, y, visible}, [[x, y, confidence], ...] or
/// [x, y, confidence, ...]. The confidences may instead be in `keypoint_scores`.
void read_joints(const Json& person, const Json& points, const std::filesystem::path& path,
                 std::vector<DetectedJoint>& joints) {
  const bool is_axis_major = points.is_object();
  const Json* scores =
      is_axis_major ? find_field(points, {"visible"}) : find_field(person, {"keypoint_scores"});
  const bool is_flat = !is_axis_major && std::ranges::none_of(points, &Json::is_array);
  const size_t flat_stride = scores != nullptr && points.size() == 2 * scores->size() ? 2 : 3;
  const size_t stride = is_flat ? flat_stride : 1;
  const size_t value_count = is_axis_major ? points.at("x").size() : points.size();
  if (value_count % stride != 0 || value_count / stride > kMaxJointCount) {
    throw_file_error(path,
                     "a person has {} values; expected x, y and confidence for up to {} joints.",
                     value_count, kMaxJointCount);
  }
  joints.assign(value_count / stride, {});
  for (size_t j = 0; j < joints.size(); ++j) {
    DetectedJoint& joint = joints[j];
    if (is_axis_major) {
      joint = {read_joint_value(points.at("x").at(j)), read_joint_value(points.at("y").at(j))};
    } else if (const Json& values = is_flat ? points : points.at(j); !values.is_null()) {
      const size_t offset = is_flat ? j * stride : 0;
      joint = {read_joint_value(values.at(offset)), read_joint_value(values.at(offset + 1))};
      const size_t channel_count = is_flat ? stride : values.size();
      if (channel_count > 2)
        joint.confidence = read_joint_value(values.at(offset + channel_count - 1));
    }
    if (scores != nullptr) joint.confidence = read_joint_value(scores->at(j));
  }
}

/// Consumes each JSON object as soon as it ends, so that memory holds only one. Until
/// finish_file(), Pose::frame_number is an index into `images_`.
class PoseJsonParser {
 public:
  PoseJsonParser(const std::filesystem::path& path, const PoseOptions& options)
      : path_(path), options_(options) {}

  /// Returns false to discard `value`.
  bool handle_event(int depth, Json::parse_event_t event, const Json& value) {
    using Event = Json::parse_event_t;
    if (depth > kMaxDepth) throw_file_error(path_, "not pose JSON: depth exceeds {}.", kMaxDepth);
    if (event == Event::key) value.get_to(keys_[depth]);
    if (event == Event::array_start) keys_[depth + 1].clear();
    return event != Event::object_end || consume_object(keys_[depth], value);
  }

  PoseFile finish_file(std::optional<int64_t> frame_number) {
    file_.frame_numbers =
        frame_number ? std::vector(images_.size(), *frame_number) : number_images();
    for (Pose& pose : file_.poses) {
      if (!frame_number && pose.frame_number == kNoImage) {
        throw_file_error(path_,
                         "a person has no image_id. For per-frame files, provide their directory.");
      }
      pose.frame_number = frame_number ? *frame_number : file_.frame_numbers[pose.frame_number];
    }
    return std::move(file_);
  }

 private:
  struct Image {
    std::string id;
    std::optional<std::string> file_name = {};  // set if COCO's `images` lists it
  };

  /// Extracts the data of `object`, the value of `key`. Returns true if its parent requires it.
  bool consume_object(const std::string& key, const Json& object) {
    if (key == "keypoints" || key == "attributes") return true;
    if (const Json* openpose_points = find_field(object, {"pose_keypoints_2d"})) {
      file_.is_openpose = true;
      add_person(object, *openpose_points);
    } else if (const Json* points = find_field(object, {"keypoints"})) {
      if (points->empty()) return false;
      const bool has_names = points->is_array() && points->front().is_string() &&
                             !parse_json_number(points->front()) && !object.contains("image_id");
      has_names ? add_category(object) : add_person(object, *points);
    } else if (object.contains("frame_id") && object.contains("instances")) {  // MMPose
      file_.may_count_from_one = file_.lists_empty_frames = true;
      assign_pending_poses(object["frame_id"]);
    } else if (object.contains("people") && has_frame_number(key)) {  // AlphaPose's format `open`
      assign_pending_poses(key);
    } else if (key == "keypoint_id2name") {  // MMPose
      file_.joint_names.clear();
      for (size_t j = 0; j < object.size(); ++j)
        object.at(std::to_string(j)).get_to(file_.joint_names.emplace_back());
    } else if (object.contains("id") && object.contains("width") && object.contains("height") &&
               !object.contains("image_id")) {
      file_.lists_empty_frames = true;
      file_.frame_sizes.push_back(
          {read_joint_value(object["width"]), read_joint_value(object["height"])});
      images_[register_image(object["id"])].file_name = object.value("file_name", "");
    } else if (object.contains("fps") && object.contains("job")) {
      file_.is_extracted = true;
      file_.is_complete = object.value("whole", false);
      if (object["fps"].is_number() && object["fps"] > 0) file_.fps = object["fps"];
    }
    return false;
  }

  void add_category(const Json& object) {
    PoseCategory& category = file_.categories[read_id(object, {"id"}, kDefaultCategoryId)];
    category.name = object.value("name", "");
    object["keypoints"].get_to(category.joint_names);
    if (file_.joint_names.empty()) file_.joint_names = category.joint_names;
  }

  void add_person(const Json& person, const Json& points) {
    const Json* image_id = find_field(person, {"image_id"});
    const Json* attributes = find_field(person, {"attributes"});  // CVAT
    const int64_t attribute_id =
        attributes != nullptr ? read_id(*attributes, {"track_id"}, -1) : -1;
    detection_.frame_number = image_id != nullptr ? register_image(*image_id) : kNoImage;
    detection_.track_id = read_id(person, {"track_id", "idx", "person_id"}, attribute_id);
    detection_.category_id = read_id(person, {"category_id", "class"}, kDefaultCategoryId);
    detection_.confidence = static_cast<float>(
        find_number(person, {"score", "confidence", "bbox_score"}).value_or(kMissing));
    if (person.contains("class")) {  // Ultralytics
      file_.categories[detection_.category_id].name = person.value("name", "");
    }
    read_joints(person, points, path_, detection_.joints);
    add_detection(detection_, options_, file_);
  }

  /// Assigns the people of the frame object that has just ended to `image_id`.
  void assign_pending_poses(const Json& image_id) {
    const int64_t image_index = register_image(image_id);
    for (size_t i = file_.poses.size(); i > 0 && file_.poses[i - 1].frame_number == kNoImage; --i)
      file_.poses[i - 1].frame_number = image_index;
  }

  int64_t register_image(const Json& image_id) {
    std::string id = image_id.is_string()         ? image_id.get<std::string>()
                     : image_id.is_number_float() ? fmt::to_string(image_id.get<double>())
                                                  : fmt::to_string(image_id.get<int64_t>());
    const auto [entry, is_new] = image_indices_.try_emplace(id, std::ssize(images_));
    if (is_new) images_.push_back({std::move(id)});
    return entry->second;
  }

  /// Numbers the images by their file names if they have such, since COCO's IDs may be unordered.
  std::vector<int64_t> number_images() {
    const bool is_by_order = options_.frame_numbering == FrameNumbering::kOrder;
    const auto has_usable_name = [&](const Image& image) {
      return image.file_name &&
             (is_by_order ? !image.file_name->empty() : has_frame_number(*image.file_name));
    };
    const auto listed_count = std::ranges::count_if(
        images_, [](const Image& image) { return image.file_name.has_value(); });
    const bool uses_file_names =
        listed_count > 0 && std::ranges::count_if(images_, has_usable_name) == listed_count;
    std::vector<std::string> names;
    for (Image& image : images_) {
      if (uses_file_names && !image.file_name) {
        throw_file_error(path_, "an annotation refers to missing image {}. Regenerate the file.",
                         quote_text(image.id));
      }
      names.push_back(uses_file_names ? image.file_name.value_or("") : std::move(image.id));
    }
    FrameNumbers frames = number_frames(
        names, file_.is_extracted ? FrameNumbering::kName : options_.frame_numbering, path_);
    file_.is_numbered_by_order = frames.is_by_order;
    return std::move(frames.numbers);
  }

  const std::filesystem::path& path_;
  const PoseOptions& options_;
  PoseFile file_;
  Detection detection_;                          // reused, to keep its allocation
  std::array<std::string, kMaxDepth + 2> keys_;  // the last key at each depth; empty in an array
  std::vector<Image> images_;
  std::unordered_map<std::string, int64_t> image_indices_;  // by Image::id
};

}  // namespace

PoseFile read_pose_json(const std::filesystem::path& path, std::optional<int64_t> frame_number,
                        const PoseOptions& options) {
  std::filebuf source;
  if (source.open(path, std::ios::in | std::ios::binary) == nullptr) {
    throw_file_error(path, "cannot be read. Check the path and the permissions.");
  }
  NonFiniteFilter filter(source);
  std::istream stream(&filter);
  PoseJsonParser parser(path, options);
  try {
    std::ignore = Json::parse(stream, [&](int depth, Json::parse_event_t event, const Json& value) {
      return parser.handle_event(depth, event, value);
    });
  } catch (const Json::exception& error) {
    if (read_byte_range(path, 0, 8).find('\0') != std::string::npos) {
      throw_file_error(path, "is UTF-16 or binary. Save it as UTF-8.");
    }
    const std::string_view reason = error.what();
    throw_file_error(
        path, "invalid OpenPose, AlphaPose, COCO, MMPose or Ultralytics JSON ({}). Regenerate it.",
        reason.substr(reason.find(' ') + 1, 200));
  }
  return parser.finish_file(frame_number);
}

}  // namespace osgar::data
