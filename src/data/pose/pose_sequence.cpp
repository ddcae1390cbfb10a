#include "osgar/data/pose/pose_sequence.h"

#include <map>
#include <stdexcept>

#include "osgar/data/readers/track_utils.h"

namespace osgar::data {

PoseSequence PoseSequence::from_video(const Layout& layout, const std::filesystem::path& video_path,
                                      const VideoInfo& video_info) {
  return {.layout = layout,
          .size = video_info.size,
          .first_frame = video_info.first_frame,
          .last_frame = video_info.last_frame,
          .frame_stride = video_info.frame_stride,
          .fps = video_info.fps,
          .video_path = video_path};
}

int64_t PoseSequence::get_nearest_frame(int64_t frame_number) const {
  const int64_t stride_count = (frame_number - first_frame + frame_stride / 2) / frame_stride;
  const int64_t nearest_frame = first_frame + stride_count * frame_stride;
  return nearest_frame - (nearest_frame > std::max(frame_number, last_frame) ? frame_stride : 0);
}

Window extract_window(const PoseSequence& sequence, int64_t first_frame, int64_t last_frame,
                      int64_t frame_count) {
  Window window{.clip = {.width = sequence.size.width, .height = sequence.size.height}};
  window.clip.video_ref.path = sequence.video_path;
  std::map<int64_t, size_t> person_indices;  // by track ID
  const auto offsets = sample_uniform_indices(last_frame - first_frame + 1, frame_count);
  for (int64_t t = 0; t < frame_count; ++t) {
    const int64_t frame_number = sequence.get_nearest_frame(first_frame + offsets[t]);
    window.clip.video_ref.frame_numbers.push_back(frame_number);
    for (const Pose& pose : sequence.get_frame_poses(frame_number)) {
      if (pose.track_id < 0) throw std::invalid_argument("untracked pose: call link_tracks first");
      const auto [entry, is_new] = person_indices.try_emplace(pose.track_id, person_indices.size());
      if (is_new) {
        window.clip.people.push_back(make_missing_track(frame_count, sequence.layout.size()));
        window.track_ids.push_back(pose.track_id);
      }
      set_pose(window.clip.people[entry->second], t, pose.keypoints);
    }
  }
  return window;
}

}  // namespace osgar::data
