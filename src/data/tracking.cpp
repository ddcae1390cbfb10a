#include "osgar/data/tracking.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "data/person_selection.h"
#include "data/pose/assignment.h"
#include "data/pose/motion_model.h"
#include "data/row_linking.h"

namespace osgar::data {
namespace {

constexpr int64_t kNoTrackId = -1;
constexpr double kMaxGapSeconds = 0.5;
constexpr double kMaxDisplacement = 1;            // from a track's predicted pose, in person sizes
constexpr double kMaxFragmentDisplacement = 0.5;  // the same, for joining two input IDs
constexpr double kGapCost = 0.25;        // at the maximum gap; breaks ties toward recent tracks
constexpr double kMinPersonSize = 0.05;  // a fraction of the frame height
constexpr double kNewTrackCost = kMaxDisplacement + kGapCost;
constexpr double kForbiddenCost = 2 * kNewTrackCost;

/// The use of one track ID in the input.
struct InputId {
  std::vector<int64_t> frame_numbers;  // ascending; without those in which it is duplicated
  size_t duplicate_count = 0;          // poses
  std::optional<size_t> track_index = {};

  /// Returns whether this ID occurs between the first and last frame of `other`.
  [[nodiscard]] bool occurs_during(const InputId& other) const {
    const auto next = std::ranges::lower_bound(frame_numbers, other.frame_numbers.front());
    return next != frame_numbers.end() && *next <= other.frame_numbers.back();
  }
};
using InputIds = std::unordered_map<int64_t, InputId>;

/// Returns the IDs of `frames`, after removing them from the poses that share one within a frame.
/// An ID that is mostly duplicated, or is duplicated and the only one, is removed from all poses.
InputIds collect_unique_ids(std::span<std::vector<Pose*>> frames) {
  InputIds ids;
  for (std::vector<Pose*>& poses : frames) {
    std::ranges::sort(poses, {}, &Pose::track_id);
    int64_t previous_id = kNoTrackId;
    for (size_t p = 0; p < poses.size(); ++p) {
      const int64_t id = poses[p]->track_id;
      if (id < 0) continue;
      const bool is_next_equal = p + 1 < poses.size() && poses[p + 1]->track_id == id;
      if (std::exchange(previous_id, id) == id || is_next_equal) {
        ++ids[id].duplicate_count;
        poses[p]->track_id = kNoTrackId;
      } else {
        ids[id].frame_numbers.push_back(poses[p]->frame_number);
      }
    }
  }
  std::erase_if(ids, [is_only_id = ids.size() == 1](const auto& entry) {
    return entry.second.duplicate_count > (is_only_id ? 0 : entry.second.frame_numbers.size());
  });
  return ids;
}

/// Groups poses into tracks. Poses with the same persistent input ID always share a track.
class Tracker {
 public:
  Tracker(const PoseSequence& sequence, double fps, InputIds input_ids, bool repairs_ids)
      : max_gap_frames_(static_cast<double>(sequence.frame_stride) + kMaxGapSeconds * fps),
        min_person_size_(kMinPersonSize * sequence.size.height),
        repairs_ids_(repairs_ids),
        input_ids_(std::move(input_ids)),
        motion_model_(max_gap_frames_) {}

  /// Replaces the IDs of the `poses` of one frame with track indices. Frames must be ascending.
  void add_frame(std::span<Pose* const> poses) {
    std::vector<Pose*> unmatched_poses;
    for (Pose* pose : poses) {
      const InputId* id = find_persistent_id(*pose);
      if (id != nullptr && id->track_index) {
        tracks_[*id->track_index].state = {pose};  // only matched poses estimate a velocity
        assign_to_track(*id->track_index, *pose);
      } else {
        unmatched_poses.push_back(pose);
      }
    }
    if (!unmatched_poses.empty()) match_poses(std::move(unmatched_poses));
  }

  /// Returns the ID of each track: its first persistent input ID, else its first input ID, else the
  /// lowest unused number.
  [[nodiscard]] std::vector<int64_t> make_track_ids() const {
    std::vector<int64_t> track_ids;
    int64_t unused_id = 0;
    for (const LinkedTrack& track : tracks_) {
      while (input_ids_.contains(unused_id)) ++unused_id;
      track_ids.push_back(track.id >= 0 ? track.id : unused_id++);
    }
    return track_ids;
  }

 private:
  struct LinkedTrack {
    TrackState state;
    bool is_active = false;
    int64_t id = kNoTrackId;
    std::vector<const InputId*> persistent_ids;  // the last one, and all that occur again
  };

  [[nodiscard]] InputId* find_persistent_id(const Pose& pose) {
    const auto entry = input_ids_.find(pose.track_id);
    if (entry == input_ids_.end()) return nullptr;
    return entry->second.frame_numbers.size() > 1 || !repairs_ids_ ? &entry->second : nullptr;
  }

  /// Returns the time since the last pose of `track`, as a fraction of the maximum gap.
  [[nodiscard]] double compute_gap(const LinkedTrack& track, const Pose& pose) const {
    return static_cast<double>(pose.frame_number - track.state.last_pose->frame_number) /
           max_gap_frames_;
  }

  /// Returns the limit on the displacement of a pose with `id` from `track`; 0 forbids the match.
  [[nodiscard]] double get_max_displacement(const LinkedTrack& track, const InputId* id) const {
    if (id == nullptr || track.persistent_ids.empty()) return kMaxDisplacement;
    const auto is_concurrent = [&](const InputId* other) { return other->occurs_during(*id); };
    const bool can_join = repairs_ids_ && std::ranges::none_of(track.persistent_ids, is_concurrent);
    return can_join ? kMaxFragmentDisplacement : 0;
  }

  /// Returns [poses, track_indices + poses]. The last columns each start a new track.
  std::vector<double> compute_costs(std::span<Pose* const> poses,
                                    std::span<const size_t> track_indices) {
    std::vector<double> costs;
    costs.reserve(poses.size() * (track_indices.size() + poses.size()));
    for (const Pose* pose : poses) {
      const double person_size = std::max(compute_person_size(*pose), min_person_size_);
      const InputId* id = find_persistent_id(*pose);
      for (const size_t index : track_indices) {
        const LinkedTrack& track = tracks_[index];
        const double distance = motion_model_.compute_distance(
            track.state, *pose, get_max_displacement(track, id) * person_size);
        costs.push_back(std::isfinite(distance)
                            ? distance / person_size + kGapCost * compute_gap(track, *pose)
                            : kForbiddenCost);
      }
      costs.insert(costs.end(), poses.size(), kNewTrackCost);
    }
    return costs;
  }

  /// Assigns `poses` to the active tracks that have no pose in their frame, or to new tracks.
  void match_poses(std::vector<Pose*> poses) {
    std::ranges::sort(poses, compare_keypoints, &Pose::keypoints);
    std::vector<size_t> candidates;
    for (const size_t index : active_indices_) {
      const double gap = compute_gap(tracks_[index], *poses.front());
      tracks_[index].is_active = gap <= 1;
      if (gap > 0 && gap <= 1) candidates.push_back(index);
    }
    std::erase_if(active_indices_, [&](size_t index) { return !tracks_[index].is_active; });
    const std::vector<size_t> columns = solve_linear_assignment(
        compute_costs(poses, candidates), poses.size(), candidates.size() + poses.size());
    for (size_t p = 0; p < poses.size(); ++p) {
      const size_t index = columns[p] < candidates.size() ? candidates[columns[p]] : tracks_.size();
      if (index == tracks_.size()) tracks_.emplace_back();
      adopt_input_id(index, *poses[p]);
      motion_model_.update_track(tracks_[index].state, *poses[p]);
      assign_to_track(index, *poses[p]);
    }
  }

  void adopt_input_id(size_t track_index, const Pose& pose) {
    if (!input_ids_.contains(pose.track_id)) return;
    LinkedTrack& track = tracks_[track_index];
    InputId* id = find_persistent_id(pose);
    if (track.id < 0 || (id != nullptr && track.persistent_ids.empty())) track.id = pose.track_id;
    if (id == nullptr) return;
    id->track_index = track_index;
    std::erase_if(track.persistent_ids, [&](const InputId* other) {
      return other->frame_numbers.back() < pose.frame_number;
    });
    track.persistent_ids.push_back(id);
  }

  void assign_to_track(size_t track_index, Pose& pose) {
    if (!std::exchange(tracks_[track_index].is_active, true))
      active_indices_.push_back(track_index);
    pose.track_id = static_cast<int64_t>(track_index);
  }

  double max_gap_frames_;
  double min_person_size_;
  bool repairs_ids_;
  InputIds input_ids_;
  MotionModel motion_model_;
  std::vector<LinkedTrack> tracks_;
  std::vector<size_t> active_indices_;
};

}  // namespace

void link_tracks(PoseSequence& sequence, double fps, TrackMode mode) {
  std::vector<int64_t> original_ids(sequence.poses.size());
  std::ranges::transform(sequence.poses, original_ids.begin(), &Pose::track_id);
  std::vector<std::vector<Pose*>> frames = group_by_frame(sequence);
  InputIds input_ids = mode == TrackMode::kLink ? InputIds() : collect_unique_ids(frames);
  std::string_view reason = "The input has no unique track IDs";
  if (mode == TrackMode::kLink) reason = "The input's track IDs are ignored";
  if (mode == TrackMode::kAuto && !input_ids.empty() &&
      measure_row_continuity(sequence).has_frequent_switches()) {
    reason = "The input's track IDs jump between people";
    input_ids.clear();
  }
  if (!input_ids.empty()) reason = "Some track IDs are missing, duplicated or fragmented";

  Tracker tracker(sequence, fps, std::move(input_ids), mode == TrackMode::kAuto);
  for (const std::vector<Pose*>& poses : frames) tracker.add_frame(poses);
  const std::vector<int64_t> track_ids = tracker.make_track_ids();
  size_t changed_count = 0;
  for (size_t i = 0; Pose& pose : sequence.poses) {
    pose.track_id = track_ids[pose.track_id];
    changed_count += pose.track_id != original_ids[i++] ? 1 : 0;
  }
  if (changed_count == 0) return;
  sequence.notes.push_back(
      fmt::format("{}; poses were linked into {} tracks (new IDs for {} of {} poses).", reason,
                  track_ids.size(), changed_count, sequence.poses.size()));
}

}  // namespace osgar::data
