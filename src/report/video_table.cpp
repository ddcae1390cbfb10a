#include "report/video_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace osgar::report {
namespace {

constexpr size_t kMaxVideoRowCount = 60;
constexpr std::array kVideoMetricNames = {"accuracy", "known_accepted", "unknown_rejected"};

struct EvaluatedVideo {
  std::vector<metrics::EvaluatedClip> clips;
  int64_t error_count = 0;
};

bool is_open_set_error(const metrics::EvaluatedClip& clip) {
  if (!clip.is_known) return !clip.is_rejected;
  return clip.is_rejected || clip.predicted_class != clip.label;
}

}  // namespace

Table make_video_table(const EvaluationResults& results) {
  std::vector<EvaluatedVideo> videos(results.video_names.size());
  for (const metrics::EvaluatedClip& clip : results.clips) {
    videos[clip.video_index].clips.push_back(clip);
    videos[clip.video_index].error_count += is_open_set_error(clip);
  }
  std::erase_if(videos, [](const EvaluatedVideo& video) { return video.clips.empty(); });
  std::ranges::stable_sort(videos, std::greater(), &EvaluatedVideo::error_count);

  Table table{"Clip counts, and metrics in percent", {"video", "known", "unknown", "errors"}};
  for (const char* name : kVideoMetricNames) {
    table.header.emplace_back(metrics::get_metric(name).title);
  }
  table.notes = {
      "An error is an accepted unknown clip, or a rejected or misclassified known clip."};
  if (videos.size() > kMaxVideoRowCount) {
    table.notes.push_back(fmt::format("These are the {} of {} videos with the most errors.",
                                      kMaxVideoRowCount, videos.size()));
    videos.resize(kMaxVideoRowCount);
  }
  for (const auto& [clips, error_count] : videos) {
    const int64_t known_count = std::ranges::count_if(clips, &metrics::EvaluatedClip::is_known);
    table.add_row({results.video_names[clips.front().video_index], fmt::to_string(known_count),
                   fmt::to_string(std::ssize(clips) - known_count), fmt::to_string(error_count)});
    for (const char* name : kVideoMetricNames) {
      const auto value = metrics::get_metric(name).compute_value(clips, results.known_class_count);
      table.rows.back().push_back({format_percent(value)});
    }
  }
  return table;
}

}  // namespace osgar::report
