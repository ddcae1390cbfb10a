#include "data/readers/cad_annotations.h"

#include "base/strings.h"
#include "data/video_files.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

/// The lengths of sequences 1 to 44, which neither annotation format records.
constexpr int64_t kFrameCounts[] = {302,  347, 194, 257,  536,  401, 968, 221, 356, 302, 1813,
                                    1084, 851, 723, 464,  1021, 905, 600, 203, 342, 650, 361,
                                    311,  321, 617, 734,  1804, 470, 635, 356, 690, 194, 193,
                                    395,  707, 914, 1049, 653,  518, 401, 707, 420, 410, 356};

constexpr std::string_view kSocialSuffix = "_annotations.txt";

int64_t parse_sequence_number(const std::string& video_name) {
  const int64_t sequence_number = parse_number<int64_t>(video_name).value_or(0);
  if (sequence_number >= 1 && sequence_number <= std::ssize(kFrameCounts)) return sequence_number;
  throw_user_error(
      "data.path has sequence {}, but CAD's are 1 to {}. Remove it, or check data.format.",
      video_name, std::ssize(kFrameCounts));
}

CadPerson read_person(const io::TextRow& row, bool is_social_cad) {
  const int64_t action = row.get_integer(5);
  if (action < 1 || action > 6) {
    row.throw_row_error(fmt::format(
        "the action is {}, but must be 1 (NA), 2 (crossing), 3 (waiting), 4 (queueing), "
        "5 (walking) or 6 (talking). Correct the line.",
        action));
  }
  const Box box = read_box(row, 1, /*is_xywh=*/!is_social_cad);
  return {static_cast<int>(action) - 2, is_social_cad ? row.get_integer(7) : 0, box};
}

}  // namespace

bool is_cad_directory(const fs::path& directory) {
  const std::vector<VideoEntry> files = list_annotation_files(directory);
  return !files.empty() && has_frames(files.front().path.parent_path());
}

int merge_cad_class(int class_index) {
  constexpr int kMergedIndices[] = {0, 1, 2, 0, 3};
  return kMergedIndices[class_index];
}

void set_cad_frame_size(Clip& clip) {
  const int64_t sequence_number = parse_sequence_number(clip.video_name);
  const bool is_widescreen =
      sequence_number == 15 || (sequence_number >= 20 && sequence_number <= 24);
  clip.width = is_widescreen ? 800 : 720;
  clip.height = is_widescreen ? 450 : 480;
}

std::vector<VideoEntry> list_social_cad_files(const fs::path& directory) {
  std::vector<VideoEntry> files;
  for (const fs::path& path : list_directory(directory)) {
    const std::string name = normalize_name(path.filename().native());
    if (!name.ends_with(kSocialSuffix)) continue;
    const auto number = parse_video_number(name.substr(0, name.size() - kSocialSuffix.size()));
    if (number) files.push_back({*number, path});
  }
  return files;
}

CadFrames read_cad_frames(const VideoEntry& file) {
  const bool is_social_cad = normalize_name(file.path.filename().native()).ends_with(kSocialSuffix);
  const char* const syntax =
      is_social_cad ? "frame x1 y1 x2 y2 action activity track group" : "frame x y w h action ...";
  CadFrames frames;
  io::for_each_row(file.path, [&](const io::TextRow& row) {
    if (is_social_cad ? row.fields.size() != 9 : row.fields.size() < 6) {
      row.throw_row_error(fmt::format("has {} fields, but must be `{}`. Download the file again.",
                                      row.fields.size(), syntax));
    }
    const int64_t frame_number = row.get_integer(0);
    if (frame_number % kCadClipFrameCount != 1) return;
    std::vector<CadPerson>& people = frames[frame_number];
    people.push_back(read_person(row, is_social_cad));
    if (std::ssize(people) > kMaxPersonCount) {
      row.throw_row_error(fmt::format("frame {} exceeds the limit of {} people. Remove some.",
                                      frame_number, kMaxPersonCount));
    }
  });
  return frames;
}

ClipLabels vote_cad_labels(const std::string& video_name, const CadFrames& frames) {
  const int64_t last_frame = kFrameCounts[parse_sequence_number(video_name) - 1];
  ClipLabels labels;
  for (const auto& [frame_number, people] : frames) {
    if (frame_number + kCadClipFrameCount - 1 > last_frame) break;
    int64_t max_vote_count = 0;
    for (const CadPerson& person : people) {
      const int64_t vote_count = std::ranges::count(people, person.action, &CadPerson::action);
      if (person.action >= 0 && vote_count > max_vote_count) {
        max_vote_count = vote_count;
        labels[frame_number] = person.action;
      }
    }
  }
  return labels;
}

}  // namespace osgar::data
