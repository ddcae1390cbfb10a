#include <array>
#include <span>

#include "ops/cpu/exp.h"
#include "ops/cpu/kernel.h"
#include "ops/cpu/ops.h"
#include "ops/cpu/point.h"

namespace osgar::ops::cpu {
namespace {

/// Accumulates the mean of the visible points.
struct PointMean {
  Point sum;
  float point_count = 0;

  void add(Point point) {
    if (!point.is_visible()) return;
    sum = sum + point;
    ++point_count;
  }
  void merge(PointMean other) { *this = {sum + other.sum, point_count + other.point_count}; }
  [[nodiscard]] Point get_mean() const { return sum * (1 / std::max(point_count, 1.0F)); }
};

struct TrackShape {
  int64_t frame_count;
  int64_t joint_count;

  [[nodiscard]] int64_t get_point_count() const { return frame_count * joint_count; }
};

/// The centers and the size that normalize one person's features.
struct PersonStatistics {
  PointMean clip_mean;
  float size = 0;
  std::vector<PointMean> frame_means;  // [T]: the person's center in each frame
  std::vector<PointMean> joint_means;  // [J]: each joint's mean position

  void compute_from_track(const Point* track, TrackShape shape) {
    clip_mean = {};
    frame_means.assign(shape.frame_count, {});
    joint_means.assign(shape.joint_count, {});
    float square_sum = 0;
    for (PointMean& frame_mean : frame_means) {
      const std::span pose(std::exchange(track, track + shape.joint_count), shape.joint_count);
      for (size_t j = 0; j < pose.size(); ++j) {
        frame_mean.add(pose[j]);
        joint_means[j].add(pose[j]);
      }
      const Point center = frame_mean.get_mean();
      for (const Point point : pose)
        square_sum += point.is_visible() ? (point - center).get_squared_length() : 0;
      clip_mean.merge(frame_mean);
    }
    size = std::sqrt(square_sum / std::max(clip_mean.point_count, 1.0F));
  }
};

/// The features of one person in planar layout [channels, T J], so that the arithmetic vectorizes.
class ChannelPlanes {
 public:
  explicit ChannelPlanes(int64_t point_count)
      : point_count_(point_count), values_(kRelativeChannelCount * point_count) {}

  float* operator[](int64_t channel) { return &values_[channel * point_count_]; }

  void set_point(int64_t channel, int64_t index, Point value) {
    (*this)[channel][index] = value.x;
    (*this)[channel + 1][index] = value.y;
  }

 private:
  int64_t point_count_;
  std::vector<float> values_;
};

/// Replaces each v = (x, y) with v / sqrt(|v|), and writes its new length to `length`.
OSGAR_VECTORIZED void compress_lengths(float* x, float* y, float* length, int64_t point_count) {
#pragma omp simd
  for (int64_t i = 0; i < point_count; ++i) {
    const float input_length = std::sqrt(x[i] * x[i] + y[i] * y[i]);
    const float factor = 1 / std::sqrt(input_length + kRootEpsilon);
    x[i] *= factor;
    y[i] *= factor;
    length[i] = input_length * factor;
  }
}

OSGAR_VECTORIZED void compute_stillness(const float* x, const float* y, float* output,
                                        int64_t point_count) {
#pragma omp simd
  for (int64_t i = 0; i < point_count; ++i) {
    output[i] =
        compute_exp_nonpositive(-kRelativeStillnessRate * std::sqrt(x[i] * x[i] + y[i] * y[i]));
  }
}

struct GroupStatistics {
  Point center;
  float size = 0;
};

GroupStatistics compute_group_statistics(std::span<const PersonStatistics> statistics,
                                         float frame_height) {
  PointMean clip_mean;
  float size_sum = 0;
  float present_count = 0;
  for (const PersonStatistics& person : statistics) {
    clip_mean.merge(person.clip_mean);
    size_sum += person.size;
    present_count += person.clip_mean.point_count > 0 ? 1 : 0;
  }
  return {clip_mean.get_mean(),
          std::max(size_sum / std::max(present_count, 1.0F), kMinGroupSize * frame_height)};
}

/// Writes the features of `track` to `planes`; joints that are not visible get arbitrary values.
void fill_planes(const Point* track, const PersonStatistics& person, GroupStatistics group,
                 TrackShape shape, bool mirror, ChannelPlanes& planes) {
  const float side =
      person.clip_mean.get_mean().x - group.center.x > kSideTolerance * group.size ? -1 : 1;
  const float x_sign = mirror ? side : 1;
  const auto make_normalizer = [&](float size) {
    return [x_scale = x_sign / size, y_scale = 1 / size](Point offset) {
      return Point{offset.x * x_scale, offset.y * y_scale};
    };
  };
  const auto normalize_by_group = make_normalizer(group.size);
  const auto normalize_by_person =
      make_normalizer(std::max(person.size, kMinRelativePersonSize * group.size));
  for (int64_t t = 0, i = 0; t < shape.frame_count; ++t) {
    const Point center = person.frame_means[t].get_mean();
    const Point* current_pose =
        track + std::min(std::max<int64_t>(t, 1), shape.frame_count - 1) * shape.joint_count;
    const Point* previous_pose = track + std::max<int64_t>(t - 1, 0) * shape.joint_count;
    for (int64_t j = 0; j < shape.joint_count; ++j, ++i) {
      const Point motion = current_pose[j] - previous_pose[j];
      planes.set_point(0, i, normalize_by_group(track[i] - group.center));
      planes.set_point(4, i, motion.is_visible() ? normalize_by_person(motion) : Point());
      planes.set_point(7, i, normalize_by_person(track[i] - person.joint_means[j].get_mean()));
      planes.set_point(9, i, normalize_by_person(track[i] - center));
    }
  }
  compute_stillness(planes[4], planes[5], planes[11], shape.get_point_count());
  compress_lengths(planes[0], planes[1], planes[2], shape.get_point_count());
  compress_lengths(planes[4], planes[5], planes[6], shape.get_point_count());
  compress_lengths(planes[7], planes[8], planes[3], shape.get_point_count());  // [3] is scratch
  std::fill_n(planes[3], shape.get_point_count(), side);
}

}  // namespace

Tensor compute_relative_features(const Tensor& keypoints, const Tensor& frame_size, bool mirror,
                                 const Tensor& mean, const Tensor& stddev) {
  const std::array inputs{keypoints.contiguous(), frame_size.contiguous(), mean.contiguous()};
  const Tensor inverse_stddev = stddev.reciprocal();
  const int64_t slot_count = keypoints.size(1);
  const TrackShape shape{keypoints.size(2), keypoints.size(3)};
  Tensor features = at::empty(
      {keypoints.size(0), slot_count, shape.frame_count, shape.joint_count, kRelativeChannelCount},
      keypoints.options());
  const auto* points = static_cast<const Point*>(inputs[0].const_data_ptr());
  const auto* frame_sizes = static_cast<const Point*>(inputs[1].const_data_ptr());
  const auto* means = inputs[2].const_data_ptr<float>();
  const auto* inverse_stddevs = inverse_stddev.const_data_ptr<float>();
  auto* channels = static_cast<std::array<float, kRelativeChannelCount>*>(features.data_ptr());
  at::parallel_for(0, keypoints.size(0), 4, [&](int64_t begin, int64_t end) {
    std::vector<PersonStatistics> statistics(slot_count);
    const int64_t track_size = shape.get_point_count();
    ChannelPlanes planes(track_size);
    for (int64_t clip = begin; clip < end; ++clip) {
      const auto get_offset = [&](int64_t n) { return (clip * slot_count + n) * track_size; };
      for (int64_t n = 0; n < slot_count; ++n)
        statistics[n].compute_from_track(points + get_offset(n), shape);
      const GroupStatistics group = compute_group_statistics(statistics, frame_sizes[clip].y);
      for (int64_t n = 0; n < slot_count; ++n) {
        const Point* track = points + get_offset(n);
        if (statistics[n].clip_mean.point_count > 0)
          fill_planes(track, statistics[n], group, shape, mirror, planes);
        for (int64_t i = 0; i < track_size; ++i) {
          auto& output = channels[get_offset(n) + i] = {};
          if (!track[i].is_visible()) continue;
          for (int64_t c = 0; c < kRelativeChannelCount; ++c)
            output[c] = (planes[c][i] - means[c]) * inverse_stddevs[c];
        }
      }
    }
  });
  return features;
}

}  // namespace osgar::ops::cpu
