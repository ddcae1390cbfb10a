#include "sweep/clip_scores.h"

#include <map>

namespace osgar::sweep {
namespace {

using IndexMap = std::map<std::string_view, int>;

int get_or_assign_index(std::string_view name, IndexMap& indices) {
  return indices.try_emplace(name, static_cast<int>(indices.size())).first->second;
}

}  // namespace

IndexedClips index_clips(std::span<const ClipScore> rows) {
  IndexMap known_indices;
  for (const ClipScore& row : rows) {
    if (row.is_known) get_or_assign_index(row.label, known_indices);
    get_or_assign_index(row.predicted_class, known_indices);
  }
  IndexedClips indexed{.known_class_count = static_cast<int>(known_indices.size())};
  IndexMap video_indices;
  IndexMap unknown_indices;
  for (const ClipScore& row : rows) {
    const int video_index = get_or_assign_index(row.video_name, video_indices);
    if (video_index == std::ssize(indexed.video_names))
      indexed.video_names.push_back(row.video_name);
    const int label =
        row.is_known ? known_indices.at(row.label)
                     : indexed.known_class_count + get_or_assign_index(row.label, unknown_indices);
    indexed.clips.push_back({.video_index = video_index,
                             .label = label,
                             .is_known = row.is_known,
                             .predicted_class = known_indices.at(row.predicted_class),
                             .confidence = row.confidence,
                             .score = row.score,
                             .is_rejected = row.is_rejected});
  }
  return indexed;
}

}  // namespace osgar::sweep
