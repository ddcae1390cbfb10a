#include "osgar/data/readers/track_utils.h"

#include <fmt/ranges.h>

#include <map>

#include "base/strings.h"
#include "osgar/base/error.h"
#include "osgar/data/pose/pose_sequence.h"

namespace osgar::data {
namespace {

template <typename GetPoint>
void fill_pose(Track& track, int64_t frame_index, int64_t joint_count, const GetPoint& get_point) {
  const std::span<Point2f> pose = TrackView(track.keypoints, joint_count)[frame_index];
  for (int64_t j = 0; j < joint_count; ++j) pose[j] = get_point(j);
  const auto is_origin = [](Point2f point) { return point == Point2f{0, 0}; };
  if (std::ranges::all_of(pose, is_origin)) std::ranges::fill(pose, kMissingPoint);
}

std::string format_name_summary(std::string_view title, std::vector<std::string> names) {
  constexpr size_t kMaxListedCount = 5;
  std::ranges::sort(names, natural_less);
  const auto listed_names = std::span(names).first(std::min(kMaxListedCount, names.size()));
  return fmt::format("{}: {} ({}{}).", title, names.size(), fmt::join(listed_names, ", "),
                     names.size() > kMaxListedCount ? ", ..." : "");
}

}  // namespace

std::vector<int64_t> sample_uniform_indices(int64_t available_count, int64_t sample_count) {
  if (sample_count == 1) return {(available_count - 1) / 2};
  const int64_t interval_count = sample_count - 1;
  std::vector<int64_t> indices(sample_count);
  for (int64_t t = 0; t < sample_count; ++t)
    indices[t] = (2 * t * (available_count - 1) + interval_count) / (2 * interval_count);
  return indices;
}

Track make_missing_track(int64_t frame_count, int64_t joint_count) {
  return {.keypoints = Keypoints(frame_count * joint_count, kMissingPoint)};
}

void set_pose(Track& track, int64_t frame_index, std::span<const Point2f> pose) {
  fill_pose(track, frame_index, std::ssize(pose), [&](int64_t j) { return pose[j]; });
}

void set_pose(Track& track, int64_t frame_index, std::span<const float> values,
              int64_t channel_count) {
  fill_pose(track, frame_index, std::ssize(values) / channel_count, [&](int64_t j) {
    return Point2f{values[j * channel_count], values[j * channel_count + 1]};
  });
}

Box read_box(const io::TextRow& row, size_t first_field, bool is_xywh) {
  float fields[4];
  for (size_t i = 0; i < 4; ++i) fields[i] = static_cast<float>(row.get_number(first_field + i));
  return {fields[0], fields[1], fields[2] + (is_xywh ? fields[0] : 0),
          fields[3] + (is_xywh ? fields[1] : 0)};
}

std::vector<std::string> list_distinct_classes(std::span<const std::string> labels) {
  std::map<std::string, std::string> spellings;  // by normalized name
  for (const std::string& label : labels) spellings.try_emplace(normalize_name(label), label);
  check_class_count(spellings.size());
  std::vector<std::string> classes;
  for (const auto& [name, spelling] : spellings) classes.push_back(spelling);
  std::ranges::sort(classes, natural_less, normalize_ascii_name);
  return classes;
}

void check_class_count(size_t class_count) {
  if (class_count <= kMaxClassCount) return;
  throw_user_error("data.path has {} classes, but the limit is {}. Check that labels are not ids.",
                   class_count, kMaxClassCount);
}

void set_median_clip_length(Dataset& dataset, std::span<const ClipLength> lengths,
                            const DatasetOptions& options) {
  std::vector<ClipLength> train_lengths;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const Clip& clip = dataset.clips[i];
    if (clip.is_test || find_name(options.unknown_classes, dataset.classes[clip.label])) continue;
    const auto is_missing = [](const Track& person) { return are_all_missing(person.keypoints); };
    if (options.modality == InputModality::kFrames || !std::ranges::all_of(clip.people, is_missing))
      train_lengths.push_back(lengths[i]);
  }
  if (train_lengths.empty()) return;
  const auto get_seconds = [](const ClipLength& length) {
    return static_cast<double>(length.frame_count) / length.fps.value_or(kDefaultFps);
  };
  std::ranges::sort(train_lengths, {}, get_seconds);
  const ClipLength& median = train_lengths[train_lengths.size() / 2];
  if (std::ranges::any_of(train_lengths,
                          [](const auto& length) { return length.fps.has_value(); })) {
    dataset.clip_duration_seconds = get_seconds(median);
  } else {
    dataset.clip_frame_count = median.frame_count;
  }
}

void add_dataset_note(Dataset& dataset, std::string_view title, std::vector<std::string> names) {
  if (!names.empty()) dataset.notes.push_back(format_name_summary(title, std::move(names)));
}

void add_dataset_warning(Dataset& dataset, std::string_view code, std::string_view title,
                         std::vector<std::string> names) {
  if (names.empty()) return;
  dataset.warnings.push_back({std::string(code), format_name_summary(title, std::move(names))});
}

}  // namespace osgar::data
