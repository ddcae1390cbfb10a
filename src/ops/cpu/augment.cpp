#include <ATen/Parallel.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "ops/cpu/ops.h"
#include "ops/cpu/point.h"

namespace osgar::ops::cpu {
namespace {

/// The flip, the affine map and the time trim of one clip.
struct ClipTransform {
  bool is_flipped = false;
  Point gain{1, 1};
  Point offset;
  float start_time = 0;  // fractions of the clip
  float end_time = 1;
};

class ClipAugmenter {
 public:
  ClipAugmenter(const AugmentBatch& batch, const AugmentOptions& options,
                const MirrorMaps& mirror_maps, const Tensor& draws)
      : options_(options),
        clip_count_(batch.keypoints.size(0)),
        person_count_(batch.keypoints.size(1)),
        frame_count_(batch.keypoints.size(2)),
        joint_count_(batch.keypoints.size(3)),
        offsets_(options, clip_count_, person_count_),
        batch_(batch),
        mirror_maps_{mirror_maps.joints.contiguous(), mirror_maps.classes.contiguous()},
        draws_(draws.contiguous()) {}

  /// Writes one clip's keypoints from `source`, and updates its label and actions in place.
  void augment_clip(int64_t clip_index, const Point* source) const {
    const int64_t track_size = frame_count_ * joint_count_;
    const ClipTransform transform = draw_transform(clip_index);
    std::vector<Point> points(person_count_ * track_size);
    std::vector<float> sort_keys(person_count_);  // mean x; infinity if absent
    for (int64_t person = 0; person < person_count_; ++person) {
      sort_keys[person] =
          transform_track(transform, source + person * track_size, &points[person * track_size]);
    }
    int64_t* output_actions = batch_.actions.data_ptr<int64_t>() + clip_index * person_count_;
    std::vector actions(output_actions, output_actions + person_count_);
    for (const int64_t person : select_dropped_people(clip_index, sort_keys)) {
      std::fill_n(&points[person * track_size], track_size, Point{NAN, NAN});
      sort_keys[person] = INFINITY;
      actions[person] = -1;
    }
    std::vector<int64_t> order(person_count_);
    std::iota(order.begin(), order.end(), 0);
    if (options_.reorders_people())
      std::ranges::stable_sort(order, {}, [&](int64_t person) { return sort_keys[person]; });
    auto* output =
        static_cast<Point*>(batch_.keypoints.data_ptr()) + clip_index * person_count_ * track_size;
    for (int64_t slot = 0; slot < person_count_; ++slot) {
      std::copy_n(&points[order[slot] * track_size], track_size, output + slot * track_size);
      output_actions[slot] = actions[order[slot]];
    }
  }

 private:
  [[nodiscard]] float get_draw(int64_t offset, int64_t index) const {
    return draws_.const_data_ptr<float>()[offset + index];
  }

  /// Returns a value in [-limit, limit), or 0 if the transform at `offset` is disabled.
  [[nodiscard]] float get_jitter(int64_t offset, int64_t index, double limit) const {
    return offset < 0 ? 0 : static_cast<float>(limit * (2 * get_draw(offset, index) - 1));
  }

  /// Returns one clip's transform, and replaces its label if the transform flips it.
  [[nodiscard]] ClipTransform draw_transform(int64_t clip_index) const {
    const Point frame_size =
        static_cast<const Point*>(batch_.frame_size.const_data_ptr())[clip_index];
    ClipTransform transform;
    transform.gain = Point{1 + get_jitter(offsets_.stretch, 2 * clip_index, options_.stretch),
                           1 + get_jitter(offsets_.stretch, 2 * clip_index + 1, options_.stretch)} *
                     (1 + get_jitter(offsets_.scale, clip_index, options_.scale));
    transform.offset = {
        (get_jitter(offsets_.shift, 2 * clip_index, options_.shift) - (transform.gain.x - 1) / 2) *
            frame_size.x,
        (get_jitter(offsets_.shift, 2 * clip_index + 1, options_.shift) -
         (transform.gain.y - 1) / 2) *
            frame_size.y};
    if (offsets_.trim >= 0) {
      transform.start_time =
          static_cast<float>(options_.trim * get_draw(offsets_.trim, clip_index));
      transform.end_time =
          static_cast<float>(1 - options_.trim * get_draw(offsets_.trim, clip_count_ + clip_index));
    }
    if (offsets_.flip < 0 || get_draw(offsets_.flip, clip_index) >= options_.flip) return transform;
    int64_t& label = batch_.labels.data_ptr<int64_t>()[clip_index];
    TORCH_CHECK(label >= 0 && label < mirror_maps_.classes.numel(), "augment: label ", label,
                " is outside [0, ", mirror_maps_.classes.numel(), ")");
    const int64_t flipped_label = mirror_maps_.classes.const_data_ptr<int64_t>()[label];
    if (flipped_label < 0) return transform;
    label = flipped_label;
    transform.is_flipped = true;
    transform.offset.x += transform.gain.x * frame_size.x;  // x becomes width - x first
    transform.gain.x = -transform.gain.x;
    return transform;
  }

  /// Writes one person's transformed track. Returns its mean x, or infinity if no joint is visible.
  float transform_track(const ClipTransform& transform, const Point* source, Point* output) const {
    const auto* mirrored_joints = mirror_maps_.joints.const_data_ptr<int64_t>();
    const auto last_frame = static_cast<float>(frame_count_ - 1);
    float x_sum = 0;
    float visible_count = 0;
    for (int64_t frame = 0; frame < frame_count_; ++frame) {
      const float time = std::min(
          last_frame, transform.start_time * last_frame +
                          (transform.end_time - transform.start_time) * static_cast<float>(frame));
      const Point* previous_pose = source + static_cast<int64_t>(time) * joint_count_;
      const Point* next_pose = source + static_cast<int64_t>(std::ceil(time)) * joint_count_;
      const float fraction = time - std::floor(time);
      for (int64_t joint = 0; joint < joint_count_; ++joint) {
        const int64_t source_joint = transform.is_flipped ? mirrored_joints[joint] : joint;
        Point point = previous_pose[source_joint];
        point = point + (next_pose[source_joint] - point) * fraction;
        if (!point.is_visible()) point = source[frame * joint_count_ + source_joint];
        const Point output_point = *output++ =
            Point{point.x * transform.gain.x, point.y * transform.gain.y} + transform.offset;
        if (!output_point.is_visible()) continue;
        x_sum += output_point.x;
        ++visible_count;
      }
    }
    return visible_count > 0 ? x_sum / visible_count : INFINITY;
  }

  /// Returns the people to drop, absent ones included, but never the one with the largest draw.
  [[nodiscard]] std::vector<int64_t> select_dropped_people(int64_t clip_index,
                                                           std::span<const float> sort_keys) const {
    std::vector<int64_t> dropped_people;
    if (offsets_.drop_person < 0) return dropped_people;
    std::vector<float> draws(person_count_, -1);
    for (int64_t person = 0; person < person_count_; ++person) {
      if (sort_keys[person] < INFINITY)
        draws[person] = get_draw(offsets_.drop_person, clip_index * person_count_ + person);
    }
    const double threshold = std::min<double>(options_.drop_person, std::ranges::max(draws));
    for (int64_t person = 0; person < person_count_; ++person) {
      if (draws[person] < threshold) dropped_people.push_back(person);
    }
    return dropped_people;
  }

  AugmentOptions options_;
  int64_t clip_count_;
  int64_t person_count_;
  int64_t frame_count_;
  int64_t joint_count_;
  AugmentOffsets offsets_;
  AugmentBatch batch_;
  MirrorMaps mirror_maps_;
  Tensor draws_;
};

}  // namespace

AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws) {
  const Tensor keypoints = source.keypoints.contiguous();
  const Tensor contiguous_indices = indices.contiguous();
  at::DimVector shape(keypoints.sizes());
  shape[0] = indices.numel();
  // index_select also checks the range of `indices`.
  AugmentBatch batch{keypoints.new_empty(shape), source.frame_size.index_select(0, indices),
                     source.labels.index_select(0, indices),
                     source.actions.index_select(0, indices)};
  const ClipAugmenter augmenter(batch, options, mirror_maps, draws);
  const auto* points = static_cast<const Point*>(keypoints.const_data_ptr());
  at::parallel_for(0, shape[0], 4, [&](int64_t begin, int64_t end) {
    for (int64_t clip = begin; clip < end; ++clip) {
      augmenter.augment_clip(clip, points + contiguous_indices.const_data_ptr<int64_t>()[clip] *
                                                shape[1] * shape[2] * shape[3]);
    }
  });
  return batch;
}

}  // namespace osgar::ops::cpu
