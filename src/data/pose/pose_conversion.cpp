#include "data/pose/pose_conversion.h"

#include <numeric>

#include "data/pose/coordinates.h"
#include "data/pose/detections.h"
#include "data/pose/frame_names.h"
#include "data/pose/input_layout.h"
#include "osgar/data/readers/pose_output.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

void check_has_poses(const PoseFile& file, const fs::path& path, const PoseOptions& options) {
  if (!file.frame_numbers.empty() && (!file.poses.empty() || !file.joint_names.empty())) return;
  if (file.statistics.low_confidence_person_count + file.statistics.low_confidence_joint_count >
      0) {
    throw NoPosesError(fmt::format(
        "{}: has no person above data.min_person_confidence={} and data.min_joint_confidence={}. "
        "Check the estimator, or lower these keys.",
        path.string(), options.min_person_confidence, options.min_joint_confidence));
  }
  throw NoPosesError(path.string() + ": has no person with keypoints. Provide pose output.");
}

bool is_same_size(FrameSize a, FrameSize b) { return a.width == b.width && a.height == b.height; }

void set_frame_size(const PoseFile& file, const PoseSource& source, PoseSequence& sequence) {
  if (source.frame_size) {
    sequence.size = *source.frame_size;
    if (file.frame_sizes.empty() || is_same_size(sequence.size, file.frame_sizes[0])) return;
    const auto [width, height] = file.frame_sizes[0];
    std::string message = fmt::format("The input's frame size {}x{} is overridden by {}x{}.", width,
                                      height, sequence.size.width, sequence.size.height);
    if (is_same_size(sequence.size, {height, width})) {
      sequence.warnings.push_back({"frame_size_override", message + " They may be swapped."});
    } else {
      sequence.notes.push_back(std::move(message));
    }
    return;
  }
  const auto is_valid = [&](FrameSize size) {
    return is_same_size(size, file.frame_sizes[0]) && size.width > 0 && size.height > 0;
  };
  if (file.frame_sizes.empty() && source.video_info) {
    sequence.size = source.video_info->size;
  } else if (!file.frame_sizes.empty() && std::ranges::all_of(file.frame_sizes, is_valid)) {
    sequence.size = file.frame_sizes[0];
  } else {
    throw_user_error(ErrorCode::kFrameSize,
                     "{}: has no unique frame size. In a manifest, set `width` and `height`.",
                     source.path.string());
  }
}

/// Returns the interval between processed frames. If `file` lists only the n frames with people,
/// a common interval `stride` occurs by chance with probability about 1 / stride^(n - 2).
int64_t infer_frame_stride(const PoseFile& file) {
  constexpr double kMinOdds = 64;
  int64_t stride = 0;
  for (const int64_t frame_number : file.frame_numbers)
    stride = std::gcd(stride, frame_number - file.frame_numbers.front());
  const bool is_significant = std::pow(stride, std::ssize(file.frame_numbers) - 2) >= kMinOdds;
  const bool is_reliable = file.lists_empty_frames || file.is_extracted || is_significant;
  return is_reliable ? std::max<int64_t>(stride, 1) : 1;
}

/// Throws UserError if the frame numbers are too far apart to be frames rather than times.
void check_frame_steps(const PoseFile& file, int64_t stride, const fs::path& path) {
  constexpr size_t kMinFrameCount = 8;
  constexpr int64_t kMinSparseStep = 4;  // in strides
  constexpr int64_t kMinTimeStep = 1000;
  if (file.is_extracted || file.frame_numbers.size() < kMinFrameCount) return;
  const int64_t step = compute_median_step(file.frame_numbers);
  if (step < kMinSparseStep * stride && step < kMinTimeStep) return;
  throw_file_error(path,
                   "its frame numbers {} to {} are about {} apart, so they may be times. Set "
                   "data.frame_numbers=order if the images are consecutive frames, or "
                   "data.frame_numbers=name if the frames between them have no people.",
                   file.frame_numbers.front(), file.frame_numbers.back(), step);
}

/// Sorts `file.frame_numbers`, and sets the frame range and stride of `sequence` from them.
void set_frame_range(PoseFile& file, const fs::path& path, const PoseOptions& options,
                     PoseSequence& sequence) {
  std::vector<int64_t>& frame_numbers = file.frame_numbers;
  std::ranges::sort(frame_numbers);
  frame_numbers.erase(std::ranges::unique(frame_numbers).begin(), frame_numbers.end());
  sequence.first_frame = frame_numbers.front();
  sequence.last_frame = frame_numbers.back();
  const int64_t stride = sequence.frame_stride = infer_frame_stride(file);
  if (sequence.last_frame - sequence.first_frame >= kMaxVideoFrameCount) {
    throw_file_error(path,
                     "frames {} to {} exceed the limit of {}. Number the images consecutively, or "
                     "set data.frame_numbers=order.",
                     sequence.first_frame, sequence.last_frame, kMaxVideoFrameCount);
  }
  if (options.frame_numbering == FrameNumbering::kAuto) check_frame_steps(file, stride, path);
  std::vector<std::string>& notes = sequence.notes;
  if (file.is_numbered_by_order) {
    notes.emplace_back("The frames are numbered from 0 in the order of their names, without gaps.");
  }
  if (stride > 1) {
    notes.push_back(fmt::format("Frame stride is {}; windows use the nearest frame.", stride));
  }
  if (!file.is_extracted) return;
  sequence.processed_frames = frame_numbers;
  if (std::ssize(frame_numbers) <= (sequence.last_frame - sequence.first_frame) / stride) {
    notes.emplace_back("Extraction was partial; unprocessed frames are treated as empty.");
  }
}

/// Converts the frame numbers of `sequence` to those of the video, and checks that it has them.
void attach_video(const PoseFile& file, const PoseSource& source, const VideoInfo& video,
                  PoseSequence& sequence) {
  if (file.may_count_from_one && sequence.first_frame > 0 && !fs::is_directory(source.video_path)) {
    --sequence.first_frame;
    --sequence.last_frame;
    for (Pose& pose : sequence.poses) --pose.frame_number;
    sequence.notes.emplace_back("The input counts frames from 1; they were renumbered from 0.");
  }
  const bool is_within =
      sequence.first_frame >= video.first_frame && sequence.last_frame <= video.last_frame;
  // Ranks are the video's frame numbers only if no frame is absent.
  if (!is_within || (file.is_numbered_by_order && sequence.last_frame != video.last_frame)) {
    throw_file_error(source.path,
                     "has frames {} to {}, but {} has {} to {}. Provide the matching video.",
                     sequence.first_frame, sequence.last_frame, source.video_path.string(),
                     video.first_frame, video.last_frame);
  }
  sequence.video_path = source.video_path;
  if (video.fps) sequence.fps = video.fps;
}

void sort_poses(std::deque<Pose>& poses, const fs::path& path) {
  if (!std::ranges::is_sorted(poses, {}, &Pose::frame_number))
    std::ranges::sort(poses, {}, &Pose::frame_number);
  for (size_t i = kMaxPersonCount; i < poses.size(); ++i) {
    if (poses[i].frame_number != poses[i - kMaxPersonCount].frame_number) continue;
    throw_file_error(path, "frame {} exceeds the limit of {} people.", poses[i].frame_number,
                     kMaxPersonCount);
  }
}

std::vector<std::string> get_input_joints(const PoseFile& file, const fs::path& path,
                                          const PoseOptions& options, PoseSequence& sequence) {
  const size_t joint_count = sequence.poses.front().keypoints.size();
  for (const Pose& pose : sequence.poses) {
    if (pose.keypoints.size() == joint_count) continue;
    throw_file_error(path, "mixes poses of {} and {} joints. Provide one estimator's output.",
                     joint_count, pose.keypoints.size());
  }
  if (options.input_joints.size() == joint_count) {
    if (options.input_joints != file.joint_names)
      check_input_joints(sequence.poses, options.input_joints, sequence.warnings);
    return options.input_joints;
  }
  if (file.joint_names.size() == joint_count) return file.joint_names;
  if (!options.input_joints.empty()) {
    throw_file_error(path, "has {} joints, but data.input_layout has {}. Correct the key.",
                     joint_count, options.input_joints.size());
  }
  return infer_input_joints(joint_count, file.is_openpose, sequence, path.native());
}

void convert_joints(PoseFile& file, const fs::path& path, const PoseOptions& options,
                    PoseSequence& sequence) {
  PoseStatistics& statistics = file.statistics;
  convert_to_pixels(sequence, statistics, path.native());
  if (2 * statistics.outlier_person_count > statistics.person_count) {
    throw_user_error(ErrorCode::kFrameSize,
                     "{}: {} of {} poses are far outside the {}x{} frame. In a manifest, correct "
                     "`width` and `height`.",
                     path.string(), statistics.outlier_person_count, statistics.person_count,
                     sequence.size.width, sequence.size.height);
  }
  const std::vector<std::string> input_joints = get_input_joints(file, path, options, sequence);
  const LayoutConverter converter(input_joints, sequence.layout, path.native());
  if (auto note = converter.format_note()) sequence.notes.push_back(std::move(*note));
  converter.convert_poses(sequence.poses);
}

}  // namespace

PoseSequence convert_pose_file(PoseFile& file, const PoseSource& source, const Layout& layout,
                               const PoseOptions& options) {
  select_person_categories(file);
  check_has_poses(file, source.path, options);
  PoseSequence sequence{.layout = layout, .poses = std::move(file.poses), .fps = file.fps};
  set_frame_range(file, source.path, options, sequence);
  set_frame_size(file, source, sequence);
  sort_poses(sequence.poses, source.path);
  if (!sequence.poses.empty()) convert_joints(file, source.path, options, sequence);
  if (source.video_info) attach_video(file, source, *source.video_info, sequence);
  return sequence;
}

}  // namespace osgar::data
