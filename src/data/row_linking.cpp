#include "data/row_linking.h"

#include "data/person_selection.h"
#include "data/pose/assignment.h"
#include "data/pose/motion_model.h"

namespace osgar::data {
namespace {

constexpr int64_t kMaxComparedFrameCount = 1000;
// A jump is much longer than the motion of its person, than the clip's mean motion, and than the
// distance between two people who pass each other.
constexpr double kMinJumpToMotionRatio = 5;
constexpr double kMinJumpLength = 0.25;  // in person sizes
constexpr int64_t kMinFrequentSwitchCount = 4;
constexpr double kMinFrequentSwitchRate = 0.05;
// Fractions of a file's clips that have a switch.
constexpr double kMinFractionToLinkAffectedClips = 0.02;
constexpr double kMinFractionToLinkAllClips = 0.25;

constexpr double kMaxExtrapolatedSteps = 5;
constexpr double kNewTrackDistance = 2;  // in person sizes

/// A pose and its neighbors in an adjacent frame.
struct PoseNeighbors {
  const Pose* pose;
  const PoseNeighbors* nearest = nullptr;
  double nearest_distance = kInfiniteDistance;
  double row_distance = kInfiniteDistance;  // to the pose in the same row

  void add_neighbor(const PoseNeighbors& neighbor, double distance) {
    if (neighbor.pose->track_id == pose->track_id) row_distance = distance;
    if (distance >= nearest_distance) return;
    nearest = &neighbor;
    nearest_distance = distance;
  }
};

/// Two poses of adjacent frames that are each other's nearest neighbors.
struct PoseStep {
  const Pose* pose;
  double distance;
  double row_distance;  // the shorter displacement in their two rows; infinite if neither has one
};

void append_steps(const PoseSequence& clip, int64_t source_frame, int64_t target_frame,
                  std::vector<PoseStep>& steps) {
  std::vector<PoseNeighbors> sources;
  std::vector<PoseNeighbors> targets;
  for (const Pose& pose : clip.get_frame_poses(source_frame)) sources.push_back({&pose});
  for (const Pose& pose : clip.get_frame_poses(target_frame)) targets.push_back({&pose});
  // Poses of the same row come first, since their distance lets most other comparisons exit early.
  for (const bool is_same_row : {true, false}) {
    for (PoseNeighbors& source : sources) {
      for (PoseNeighbors& target : targets) {
        if ((source.pose->track_id == target.pose->track_id) != is_same_row) continue;
        const double max_distance = std::max(source.nearest_distance, target.nearest_distance);
        const double distance = compute_pose_distance(*source.pose, *target.pose, {}, max_distance);
        source.add_neighbor(target, distance);
        target.add_neighbor(source, distance);
      }
    }
  }
  for (const PoseNeighbors& target : targets) {
    const PoseNeighbors* source = target.nearest;
    if (source == nullptr || source->nearest != &target) continue;
    if (source->pose->track_id < 0 || target.pose->track_id < 0) continue;
    steps.push_back({target.pose, target.nearest_distance,
                     std::min(source->row_distance, target.row_distance)});
  }
}

/// Assigns the poses of each frame to a fixed number of tracks, which never expire.
class RowLinker {
 public:
  RowLinker(size_t row_count, int64_t frame_stride)
      : motion_model_(kMaxExtrapolatedSteps * static_cast<double>(frame_stride)),
        tracks_(row_count),
        first_poses_(row_count) {}

  void add_frame(std::vector<Pose*>& poses) {
    std::ranges::sort(poses, compare_keypoints, &Pose::keypoints);
    std::vector<double> costs;
    for (const Pose* pose : poses) {
      const double new_track_distance = kNewTrackDistance * compute_person_size(*pose);
      for (const TrackState& track : tracks_) {
        costs.push_back(compute_cost(track.last_pose ? motion_model_.compute_distance(track, *pose)
                                                     : new_track_distance));
      }
    }
    for (size_t p = 0;
         const size_t row : solve_linear_assignment(costs, poses.size(), tracks_.size())) {
      Pose* pose = poses[p++];
      pose->track_id = static_cast<int64_t>(row);
      if (first_poses_[row] == nullptr) first_poses_[row] = pose;
      motion_model_.update_track(tracks_[row], *pose);
    }
  }

  /// Returns every track to its first pose, to continue in the other direction.
  void rewind_tracks() {
    for (size_t row = 0; row < tracks_.size(); ++row) tracks_[row] = {first_poses_[row]};
  }

 private:
  /// The cost is concave, so that one long jump is preferred to shifting everyone in a line.
  static double compute_cost(double distance) {
    constexpr double kMaxDistance = 1e9;  // the solver requires finite costs
    return std::pow(std::fmin(distance, kMaxDistance), 0.75);
  }

  MotionModel motion_model_;
  std::vector<TrackState> tracks_;
  std::vector<const Pose*> first_poses_;
};

}  // namespace

bool RowContinuity::has_frequent_switches() const {
  return switch_count >= kMinFrequentSwitchCount &&
         static_cast<double>(switch_count) >=
             kMinFrequentSwitchRate * static_cast<double>(step_count);
}

RowContinuity measure_row_continuity(const PoseSequence& clip) {
  std::vector<int64_t> frame_numbers;
  for (const Pose& pose : clip.poses) {
    if (frame_numbers.empty() || frame_numbers.back() != pose.frame_number)
      frame_numbers.push_back(pose.frame_number);
  }
  std::vector<PoseStep> steps;
  const int64_t frame_count = std::ssize(frame_numbers);
  for (int64_t t = 1; t < frame_count; t += 1 + frame_count / kMaxComparedFrameCount)
    append_steps(clip, frame_numbers[t - 1], frame_numbers[t], steps);
  double mean_distance = 0;
  for (const PoseStep& step : steps)
    mean_distance += step.distance / static_cast<double>(steps.size());
  // A row that ends where another starts is a fragmented track, which is not a switch.
  const auto is_switch = [&](const PoseStep& step) {
    return std::isfinite(step.row_distance) &&
           step.row_distance > kMinJumpToMotionRatio * std::max(step.distance, mean_distance) &&
           step.row_distance > kMinJumpLength * compute_person_size(*step.pose);
  };
  return {std::ssize(steps), std::ranges::count_if(steps, is_switch)};
}

std::vector<size_t> find_untracked_clips(std::span<const RowContinuity> clips) {
  const auto count_nonzero = [&](int64_t RowContinuity::* field) {
    return static_cast<double>(std::ssize(clips) - std::ranges::count(clips, 0, field));
  };
  const double affected_fraction = count_nonzero(&RowContinuity::switch_count) /
                                   std::max(1.0, count_nonzero(&RowContinuity::step_count));
  std::vector<size_t> clip_indices;
  for (size_t i = 0; i < clips.size(); ++i) {
    if (clips[i].has_frequent_switches() ||
        (clips[i].switch_count > 0 && affected_fraction >= kMinFractionToLinkAffectedClips) ||
        (clips[i].step_count > 0 && affected_fraction >= kMinFractionToLinkAllClips)) {
      clip_indices.push_back(i);
    }
  }
  return clip_indices;
}

void link_rows(PoseSequence& clip) {
  std::vector<std::vector<Pose*>> frames = group_by_frame(clip);
  if (frames.empty()) return;
  // Linking starts where the most people are visible, so that few tracks have to start later.
  const auto start = std::ranges::max_element(frames, {}, std::ranges::size);
  const int64_t max_row = std::ranges::max_element(clip.poses, {}, &Pose::track_id)->track_id;
  RowLinker linker(std::max<size_t>(start->size(), max_row + 1), clip.frame_stride);
  for (auto frame = start; frame != frames.end(); ++frame) linker.add_frame(*frame);
  linker.rewind_tracks();
  for (auto frame = start; frame != frames.begin();) linker.add_frame(*--frame);
}

}  // namespace osgar::data
