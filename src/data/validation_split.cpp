#include "data/validation_split.h"

#include <tuple>

#include "base/hash.h"

namespace osgar::data {
namespace {

constexpr uint64_t kPermutationCount = 256;
constexpr double kImbalanceTolerance = 0.03;

struct VideoSummary {
  std::string name;
  uint64_t name_hash = 0;
  std::map<int, int64_t> clip_counts;  // by label
};

struct Selection {
  std::vector<std::string> video_names;
  std::map<int, int64_t> clip_counts;  // by label; only nonzero counts
};

/// Selects the `videos` that add a class, and then any others, up to `target_count` videos.
/// clip_limits: by label, the number of clips that may be held out
Selection select_greedily(std::span<const VideoSummary* const> videos,
                          std::vector<int64_t> clip_limits, size_t target_count) {
  Selection selection;
  std::vector<bool> is_selected(videos.size());
  const auto is_in_limit = [&](const auto& item) { return item.second <= clip_limits[item.first]; };
  const auto is_new = [&](const auto& item) { return !selection.clip_counts.contains(item.first); };
  for (const bool is_second_pass : {false, true}) {
    for (size_t i = 0; i < videos.size(); ++i) {
      const auto& clip_counts = videos[i]->clip_counts;
      const bool is_needed = is_second_pass ? selection.video_names.size() < target_count
                                            : std::ranges::any_of(clip_counts, is_new);
      if (is_selected[i] || !is_needed || !std::ranges::all_of(clip_counts, is_in_limit)) continue;
      is_selected[i] = true;
      selection.video_names.push_back(videos[i]->name);
      for (const auto& [label, clip_count] : clip_counts) {
        clip_limits[label] -= clip_count;
        selection.clip_counts[label] += clip_count;
      }
    }
  }
  return selection;
}

/// Returns the root mean square, over classes, of the held-out fraction minus 0.25.
double compute_imbalance(const Selection& selection, std::span<const int64_t> class_sizes) {
  double squared_error_sum = 0;
  for (const auto& [label, clip_count] : selection.clip_counts) {
    const auto class_size = static_cast<double>(class_sizes[label]);
    squared_error_sum += std::pow(static_cast<double>(clip_count) / class_size - 0.25, 2);
  }
  return std::sqrt(squared_error_sum / static_cast<double>(class_sizes.size()));
}

/// Runs select_greedily(), which can end in a local optimum, on several permutations by name hash.
/// Prefers the most classes, then the closest to a quarter of the videos, then the least imbalance.
std::vector<std::string> search_selection(const std::map<std::string, VideoSummary>& videos,
                                          const std::vector<int64_t>& class_sizes,
                                          const std::vector<int64_t>& clip_limits) {
  const size_t target_count = std::max<size_t>((videos.size() + 2) / 4, 1);
  const auto get_sort_key = [&](const Selection& selection) {
    const auto count_error = std::ssize(selection.video_names) - static_cast<int64_t>(target_count);
    return std::tuple(selection.clip_counts.size(), -std::abs(count_error),
                      -compute_imbalance(selection, class_sizes));
  };
  Selection best_selection;
  for (uint64_t salt = 0; salt < kPermutationCount; ++salt) {
    std::vector<const VideoSummary*> permutation;
    for (const auto& [name, video] : videos) permutation.push_back(&video);
    const auto hash_name = [&](const auto* video) { return hash_combine(salt, video->name_hash); };
    std::ranges::stable_sort(permutation, {}, hash_name);
    Selection selection = select_greedily(permutation, clip_limits, target_count);
    if (get_sort_key(selection) > get_sort_key(best_selection))
      best_selection = std::move(selection);
    if (best_selection.clip_counts.size() < class_sizes.size()) continue;
    if (best_selection.video_names.size() != target_count) continue;
    if (compute_imbalance(best_selection, class_sizes) < kImbalanceTolerance) break;
  }
  return best_selection.video_names;
}

}  // namespace

std::vector<std::string> select_validation_videos(const Dataset& dataset) {
  std::map<std::string, VideoSummary> videos;
  std::vector<int64_t> class_sizes(dataset.classes.size());
  for (const Clip& clip : dataset.clips) {
    if (clip.is_test) continue;
    VideoSummary& video = videos[clip.video_name];
    video.name = clip.video_name;
    video.name_hash = hash_combine(0, clip.video_name);
    ++video.clip_counts[clip.label];
    ++class_sizes[clip.label];
  }
  std::vector<int64_t> clip_limits = class_sizes;
  for (int64_t& limit : clip_limits) limit /= 2;
  if (auto names = search_selection(videos, class_sizes, clip_limits); !names.empty()) return names;
  for (size_t label = 0; label < clip_limits.size(); ++label)
    clip_limits[label] = class_sizes[label] - 1;
  return search_selection(videos, class_sizes, clip_limits);
}

}  // namespace osgar::data
