#include "data/readers/composer_writer.h"

#include "base/output_guard.h"
#include "base/strings.h"
#include "data/readers/composer.h"
#include "io/pickle/writer.h"

namespace osgar::data {
namespace fs = std::filesystem;
using io::PickleWriter;

fs::path get_composer_clip_path(const fs::path& root, const Clip& clip) {
  return root / "joints" / (clip.id + ".pickle");
}

void write_composer_clip(const fs::path& root, const Clip& clip, int64_t min_row_count) {
  const int64_t row_count = std::max(min_row_count, std::ssize(clip.people));
  std::vector<PickleWriter::Entry> frame_entries;
  for (int64_t t = 0; t < std::ssize(clip.video_ref.frame_numbers); ++t) {
    std::vector<double> values;
    for (int64_t n = 0; n < row_count; ++n) {
      for (int64_t j = 0; j < kComposerJointCount; ++j) {
        Point2f point;
        if (n < std::ssize(clip.people))
          point = TrackView(clip.people[n].keypoints, kComposerJointCount)[t][j];
        if (point.is_missing()) point = {};
        values.insert(values.end(), {point.x, point.y, static_cast<double>(j)});
      }
    }
    frame_entries.emplace_back(
        PickleWriter::make_integer(clip.video_ref.frame_numbers[t]),
        PickleWriter::make_array({row_count, kComposerJointCount, 3}, values));
  }
  PickleWriter::make_dict(frame_entries).save(get_composer_clip_path(root, clip));
}

void write_composer_actions(const fs::path& root, const Dataset& dataset) {
  std::vector<PickleWriter::Entry> clip_entries;
  for (const Clip& clip : dataset.clips) {
    std::vector<double> action_ids;
    for (const Track& person : clip.people) action_ids.push_back(person.action + 1);
    action_ids.resize(std::max(dataset.max_person_count.value_or(0), std::ssize(clip.people)));
    std::vector<PickleWriter::Entry> frame_entries;
    for (const int64_t frame_number : clip.video_ref.frame_numbers) {
      frame_entries.emplace_back(PickleWriter::make_integer(frame_number),
                                 PickleWriter::make_array({std::ssize(action_ids), 1}, action_ids));
    }
    const int64_t video_number = parse_number<int64_t>(clip.video_name).value_or(0);
    const int64_t key_frame = clip.video_ref.frame_numbers[dataset.anchor_frame];
    clip_entries.emplace_back(PickleWriter::make_tuple({video_number, key_frame}),
                              PickleWriter::make_dict(frame_entries));
  }
  PickleWriter::make_dict(clip_entries).save(root / outputs::kComposerActionsFile);
}

}  // namespace osgar::data
