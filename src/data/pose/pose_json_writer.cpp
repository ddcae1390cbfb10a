#include <nlohmann/json.hpp>

#include "base/file_io.h"
#include "base/output_guard.h"
#include "base/strings.h"
#include "osgar/data/pose/pose_json.h"

namespace osgar::data {

using outputs::kPoseJsonMarker;

void write_pose_json(const PoseSequence& sequence, std::span<const int64_t> frame_numbers,
                     uint64_t job_hash, bool is_complete, const std::filesystem::path& path) {
  AtomicFile file(path);
  const nlohmann::json category = {
      {"id", 1}, {"name", "person"}, {"keypoints", sequence.layout.joints}};
  const std::string fps = sequence.fps ? fmt::to_string(*sequence.fps) : "null";
  file.append(
      fmt::format("{}{:020}\",\"whole\":{},\"fps\":{}}},\n\"categories\":[{}],\n\"images\":[",
                  kPoseJsonMarker, job_hash, is_complete, fps, category.dump()));
  for (const int64_t frame_number : frame_numbers) {
    file.append(frame_number == frame_numbers.front() ? "\n" : ",\n");
    file.append(fmt::format(R"({{"id":{},"width":{},"height":{}}})", frame_number,
                            sequence.size.width, sequence.size.height));
  }
  file.append("],\n\"annotations\":[");
  for (int64_t annotation_id = 0; const Pose& pose : sequence.poses) {
    std::string keypoint_text;
    for (const Point2f& point : pose.keypoints) {
      if (!keypoint_text.empty()) keypoint_text += ',';
      keypoint_text += point.is_missing() ? "0,0,0" : fmt::format("{},{},2", point.x, point.y);
    }
    file.append(++annotation_id == 1 ? "\n" : ",\n");
    file.append(
        fmt::format(R"({{"id":{},"image_id":{},"category_id":1,"track_id":{},"keypoints":[{}]}})",
                    annotation_id, pose.frame_number, pose.track_id, keypoint_text));
  }
  file.append("]}\n");
  file.commit();
}

std::optional<uint64_t> read_job_hash(const std::filesystem::path& path) {
  const std::string prefix = read_byte_range(path, 0, std::ssize(kPoseJsonMarker) + 20);
  if (!prefix.starts_with(kPoseJsonMarker)) return std::nullopt;
  return parse_number<uint64_t>(prefix.substr(kPoseJsonMarker.size()));
}

}  // namespace osgar::data
