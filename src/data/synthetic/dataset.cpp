#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "data/builtin.h"
#include "data/readers/volleyball_annotations.h"
#include "data/synthetic/scene.h"
#include "osgar/base/error.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

using namespace synthetic;

constexpr float kFrameWidth = 1280;
constexpr float kFrameHeight = 720;
constexpr double kFps = 25;
constexpr int64_t kMaxTotalFrameCount = 4'000'000;  // about 7 GB

// kVolleyballClasses lists the right team's plays and then the left team's, in Play order.
constexpr int kPlayCount = 4;

// These are the simulated pose estimation errors at data.noise = 1.
constexpr double kJitterStddev = 0.025;  // meters
constexpr double kOutlierStddev = 0.2;
constexpr double kOutlierProbability = 0.01;
constexpr double kJointDropProbability = 0.02;
constexpr double kFrameDropProbability = 0.01;
constexpr double kPlayerDropProbability = 0.02;

struct SyntheticConfig {
  int64_t clip_count = 1200;
  int64_t video_count = 20;
  int64_t seed = 0;
  double noise = 1;
};

/// A pinhole camera in the plane of the net, so that both halves of the court look symmetric.
class Camera {
 public:
  /// `video_random` determines the position and zoom, and `clip_random` the look-at point.
  Camera(PortableRandom video_random, PortableRandom& clip_random)
      : position_{0, -video_random.sample_uniform(13, 19), video_random.sample_uniform(3.5, 8)},
        focal_length_(video_random.sample_uniform(62, 76) * (position_.norm() - 4)) {
    const Vector3 target = {clip_random.sample_normal(0.5), clip_random.sample_normal(0.3),
                            video_random.sample_uniform(0.6, 1.8)};
    forward_ = (target - position_).normalized();
    right_ = forward_.cross({0, 0, 1}).normalized();
    down_ = forward_.cross(right_);
  }

  /// Returns the pixel of `point` after an offset of (dx, dy) meters parallel to the image plane.
  [[nodiscard]] Point2f project_point(const Vector3& point, double dx, double dy) const {
    const Vector3 ray = point - position_;
    const double scale = focal_length_ / ray.dot(forward_);
    return {static_cast<float>(kFrameWidth / 2 + scale * (ray.dot(right_) + dx)),
            static_cast<float>(kFrameHeight / 2 + scale * (ray.dot(down_) + dy))};
  }

 private:
  Vector3 position_;
  double focal_length_;  // pixels
  Vector3 forward_, right_, down_;
};

/// Returns the noisy keypoints [T, 17] of `body`. The key frame is the middle frame.
Keypoints generate_keypoints(const Body& body, const Camera& camera, int64_t frame_count,
                             double noise, PortableRandom& random) {
  Keypoints keypoints;
  keypoints.reserve(frame_count * std::tuple_size_v<Skeleton>);
  for (int64_t offset = -(frame_count / 2); offset < frame_count - frame_count / 2; ++offset) {
    const bool is_frame_dropped = random.sample_bernoulli(noise * kFrameDropProbability);
    for (const Vector3& joint : body.compute_skeleton(static_cast<double>(offset) / kFps)) {
      const bool is_outlier = random.sample_bernoulli(kOutlierProbability);
      const double stddev = noise * (is_outlier ? kOutlierStddev : kJitterStddev);
      const double dx = random.sample_normal(stddev);
      const auto [x, y] = camera.project_point(joint, dx, random.sample_normal(stddev));
      const bool is_dropped = random.sample_bernoulli(noise * kJointDropProbability);
      const bool is_in_frame = x >= 0 && x <= kFrameWidth && y >= 0 && y <= kFrameHeight;
      const bool is_visible = is_in_frame && !is_dropped && !is_frame_dropped;
      keypoints.push_back(is_visible ? Point2f{x, y} : kMissingPoint);
    }
  }
  return keypoints;
}

/// Flips `keypoints` [T, J] horizontally, and swaps the left and right joints.
void mirror_track(Keypoints& keypoints, std::span<const int64_t> mirror_indices) {
  const Keypoints source_keypoints = keypoints;
  for (size_t i = 0; i < source_keypoints.size(); ++i) {
    const size_t j = i % mirror_indices.size();
    const Point2f& source = source_keypoints[i - j + mirror_indices[j]];
    keypoints[i] = {kFrameWidth - source.x, source.y};
  }
}

Clip generate_clip(const SyntheticConfig& config, int64_t clip_index, int64_t video_index,
                   int64_t frame_count, std::span<const int64_t> mirror_indices) {
  Clip clip{.id = fmt::format("match{}/{}", video_index + 1, clip_index + 1),
            .video_name = fmt::format("match{}", video_index + 1),
            .label = static_cast<int>(clip_index % (2L * kPlayCount)),
            .width = kFrameWidth,
            .height = kFrameHeight};
  // Separate random streams keep the scene independent of data.noise and the frame count.
  const auto make_random = [&](std::string_view seed_label, int64_t index) {
    return PortableRandom(hash_combine(hash_combine(config.seed, seed_label), index));
  };
  PortableRandom scene_random = make_random("scene", clip_index);
  PortableRandom noise_random = make_random("errors", clip_index);
  const Camera camera(make_random("camera", video_index), scene_random);
  const auto play = static_cast<Play>(clip.label % kPlayCount);
  for (const Team& team : generate_scene(play, scene_random)) {
    for (const PlayerState& player : team) {
      const Body body(player, scene_random);
      if (noise_random.sample_bernoulli(config.noise * kPlayerDropProbability)) continue;
      auto keypoints = generate_keypoints(body, camera, frame_count, config.noise, noise_random);
      if (are_all_missing(keypoints)) continue;
      if (clip.label >= kPlayCount) mirror_track(keypoints, mirror_indices);
      clip.people.push_back({std::move(keypoints), static_cast<int>(player.action)});
    }
  }
  scene_random.shuffle(clip.people);
  return clip;
}

/// Moves each person's keypoints, normalized, to video_ref.synthetic_tracks, and stores boxes.
void convert_to_rgb_clip(Clip& clip, int64_t frame_count) {
  clip.video_ref.frame_numbers = sample_uniform_indices(frame_count, frame_count);
  for (Track& person : clip.people) {
    Keypoints keypoints = std::exchange(person.keypoints, {});
    for (int64_t t = 0; t < frame_count; ++t) {
      const Box box = compute_padded_box(TrackView(keypoints, std::tuple_size_v<Skeleton>)[t]);
      std::ranges::copy(box.get_corners(), std::back_inserter(person.keypoints));
    }
    for (Point2f& point : keypoints) point = {point.x / clip.width, point.y / clip.height};
    clip.video_ref.synthetic_tracks.push_back(std::move(keypoints));
  }
}

Dataset generate_dataset(const SyntheticConfig& config, const DatasetOptions& options) {
  const int64_t frame_count = options.frame_count;
  if (config.clip_count > kMaxTotalFrameCount / frame_count) {
    throw_user_error("data.clips is {}, but must be at most {} for synthetic clips of {} frames.",
                     config.clip_count, kMaxTotalFrameCount / frame_count, frame_count);
  }
  Dataset dataset{.layout = get_named_layout("coco17"),
                  .frame_count = frame_count,
                  .classes = kVolleyballClasses,
                  .actions = kVolleyballActions,
                  .max_person_count = 2 * kTeamSize,
                  .clip_duration_seconds = static_cast<double>(frame_count) / kFps,
                  .is_synthetic = true};
  // Clip i is in video i * video_count / clip_count, so the training clips come first.
  const int64_t train_video_count = config.video_count - (3 * config.video_count + 5) / 10;
  const int64_t train_clip_count =
      (train_video_count * config.clip_count + config.video_count - 1) / config.video_count;
  const std::vector<int64_t> mirror_indices = dataset.layout.get_mirror_indices();
  dataset.clips.resize(options.includes_test_clips ? config.clip_count : train_clip_count);
  parallel_for_each(dataset.clips.size(), [&](size_t i) {
    const auto index = static_cast<int64_t>(i);
    dataset.clips[i] = generate_clip(config, index, index * config.video_count / config.clip_count,
                                     frame_count, mirror_indices);
    dataset.clips[i].is_test = index >= train_clip_count;
    if (options.uses_rgb()) convert_to_rgb_clip(dataset.clips[i], frame_count);
  });
  if (options.uses_rgb()) dataset.layout = get_named_layout("box");
  return dataset;
}

}  // namespace

DatasetReader configure_synthetic(ConfigSection& section) {
  SyntheticConfig config;
  section.read("clips", config.clip_count, make_range_at_least(2));
  section.read("videos", config.video_count, make_range_at_least(2));
  section.read("seed", config.seed, make_range_at_least(0));
  section.read("noise", config.noise, make_closed_range(0, 10));
  if (config.clip_count < config.video_count) {
    section.throw_invalid_value(
        "clips", fmt::format("is {}, but must be at least data.videos = {}.", config.clip_count,
                             config.video_count));
  }
  return [config](const DatasetOptions& options) { return generate_dataset(config, options); };
}

}  // namespace osgar::data
