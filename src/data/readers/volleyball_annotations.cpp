#include "data/readers/volleyball_annotations.h"

#include <fmt/format.h>

#include "io/excerpt.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

const std::vector<std::string> kVideos1080p = {"2", "37", "38", "39", "40", "41", "44", "45"};

VolleyballAnnotation parse_annotation(const io::TextRow& row, float scale) {
  const std::optional<int> label = find_name(kVolleyballClasses, row.fields[1]);
  if (!label) {
    const std::string_view name = io::get_excerpt(row.fields[1]);
    row.throw_row_error(fmt::format("{} is not a class. {}", quote_text(name),
                                    format_choices(name, kVolleyballClasses)));
  }
  const std::string last_field = normalize_name(row.fields.back());
  const auto is_truncation = [&](const std::string& action) {
    return action != last_field && action.starts_with(last_field);
  };
  if (std::ranges::any_of(kVolleyballActions, is_truncation)) {
    row.throw_row_error(fmt::format("ends in {}, so the file is truncated. Download it again.",
                                    quote_text(last_field)));
  }
  VolleyballAnnotation annotation{*label};
  for (size_t field_index = 2; field_index < row.fields.size(); field_index += 5) {
    const Box box = read_box(row, field_index, /*is_xywh=*/true);
    if (box.get_width() < 0 || box.get_height() < 0) {
      row.throw_row_error(fmt::format(
          "the box of person {} has a negative size; expected `x y w h`. Correct the line.",
          field_index / 5 + 1));
    }
    if (box == Box{}) continue;  // an absent person
    annotation.players.push_back(
        {box.scale_by(scale, scale),
         find_name(kVolleyballActions, row.fields[field_index + 4]).value_or(-1)});
  }
  return annotation;
}

}  // namespace

bool is_1080p_video(std::string_view video_name) {
  return find_name(kVideos1080p, video_name).has_value();
}

float get_box_scale(std::string_view video_name) {
  return is_1080p_video(video_name) ? 2.0F / 3 : 1;
}

std::map<int64_t, VolleyballAnnotation> read_volleyball_annotations(const VideoEntry& file) {
  const float scale = get_box_scale(file.name);
  std::map<int64_t, VolleyballAnnotation> annotations;
  io::for_each_row(file.path, [&](const io::TextRow& row) {
    const std::string_view image_name = row.fields[0];
    const auto key_frame = parse_number<int64_t>(image_name.substr(0, image_name.find('.')));
    if (!key_frame || row.fields.size() % 5 != 2 || row.fields.size() / 5 > kMaxPersonCount) {
      row.throw_row_error(fmt::format(
          "must be `<frame>.jpg <class>`, then `x y w h action` for each person, but has {} "
          "fields, starting with {}. Correct the line, or download the file again.",
          row.fields.size(), quote_text(io::get_excerpt(image_name))));
    }
    if (annotations.emplace(*key_frame, parse_annotation(row, scale)).second) return;
    row.throw_row_error(fmt::format("duplicates clip {}. Remove one line.", *key_frame));
  });
  return annotations;
}

std::vector<AnnotatedClip> read_annotated_clips(std::span<const VideoEntry> annotation_files) {
  std::vector<AnnotatedClip> clips;
  for (const VideoEntry& file : annotation_files) {
    for (auto& [key_frame, annotation] : read_volleyball_annotations(file))
      clips.push_back({file, key_frame, std::move(annotation)});
  }
  return clips;
}

Dataset make_box_dataset(std::span<const AnnotatedClip> clips,
                         const std::vector<int64_t>& offsets) {
  Dataset dataset{.layout = get_named_layout("box"),
                  .frame_count = std::ssize(offsets),
                  .anchor_frame = -offsets.front(),
                  .actions = kVolleyballActions};
  std::vector<std::string> unrecognized_action_ids;
  for (const AnnotatedClip& annotated_clip : clips) {
    const auto& [video, key_frame, annotation] = annotated_clip;
    Clip& clip = dataset.clips.emplace_back(video.make_clip(key_frame, annotation.label));
    clip.width = kVolleyballFrameSize.width;
    clip.height = kVolleyballFrameSize.height;
    clip.video_ref = make_video_ref(annotated_clip.get_image_directory(), key_frame, offsets);
    for (const auto& [box, action] : annotation.players)
      clip.people.push_back(make_static_track(box, dataset.frame_count, action));
    if (std::ranges::count(clip.people, -1, &Track::action) > 0)
      unrecognized_action_ids.push_back(clip.id);
  }
  add_dataset_note(dataset, "Clips with an unrecognized person action, read as unlabeled",
                   std::move(unrecognized_action_ids));
  return dataset;
}

std::map<std::string, std::vector<Clip*>, decltype(&natural_less)> group_clips_by_video(
    Dataset& dataset) {
  std::map<std::string, std::vector<Clip*>, decltype(&natural_less)> clips_by_video(natural_less);
  for (Clip& clip : dataset.clips) clips_by_video[clip.video_name].push_back(&clip);
  return clips_by_video;
}

}  // namespace osgar::data
