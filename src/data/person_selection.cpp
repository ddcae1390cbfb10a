#include "data/person_selection.h"

#include <tuple>

namespace osgar::data {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct TrackStatistics {
  const Track* track;
  int64_t visible_joint_count = 0;
  double mean_x = 0;
  double mean_y = 0;
  float height = 0;

  explicit TrackStatistics(const Track& source) : track(&source) {
    float top = kInfinity;
    float bottom = -kInfinity;
    for (const Point2f point : source.keypoints) {
      if (point.is_missing()) continue;
      ++visible_joint_count;
      mean_x += point.x;
      mean_y += point.y;
      top = std::min(top, point.y);
      bottom = std::max(bottom, point.y);
    }
    mean_x /= static_cast<double>(visible_joint_count);
    mean_y /= static_cast<double>(visible_joint_count);
    height = bottom - top;
  }
};

bool compare_positions(const TrackStatistics& a, const TrackStatistics& b) {
  const auto ordering = std::tie(a.mean_x, a.mean_y) <=> std::tie(b.mean_x, b.mean_y);
  return std::is_eq(ordering) ? compare_keypoints(a.track->keypoints, b.track->keypoints)
                              : ordering < 0;
}

}  // namespace

bool compare_keypoints(const Keypoints& a, const Keypoints& b) {
  const auto get_sort_key = [](Point2f point) {
    return std::pair(std::fmin(point.x, kInfinity), std::fmin(point.y, kInfinity));  // NaN to inf
  };
  return std::ranges::lexicographical_compare(a, b, {}, get_sort_key, get_sort_key);
}

std::vector<size_t> select_people(const Clip& clip, int64_t max_person_count) {
  std::vector<TrackStatistics> statistics(clip.people.begin(), clip.people.end());
  std::ranges::sort(statistics, compare_positions);
  if (std::ssize(statistics) > max_person_count) {
    std::ranges::stable_sort(statistics, std::greater(), [](const TrackStatistics& person) {
      return std::pair(person.visible_joint_count, person.height);
    });
    statistics.erase(statistics.begin() + max_person_count, statistics.end());
    std::ranges::sort(statistics, compare_positions);
  }
  std::vector<size_t> person_indices;
  for (const TrackStatistics& person : statistics)
    person_indices.push_back(person.track - clip.people.data());
  return person_indices;
}

}  // namespace osgar::data
