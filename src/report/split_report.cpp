#include "report/split_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/file_io.h"
#include "base/json.h"
#include "base/output_guard.h"
#include "base/strings.h"
#include "report/table.h"
#include "report/warning_json.h"

namespace osgar::report {
namespace {

using data::Clip;
using data::Dataset;
using data::Split;
using Json = nlohmann::ordered_json;

/// kUnused covers unknown clips of training videos, and test clips when evaluating on validation.
enum ClipUsage : uint8_t { kTrain, kTestKnown, kTestUnknown, kUnused };
constexpr std::array kUsageNames = {"train", "test_known", "test_unknown", "unused"};
using UsageCounts = std::array<int64_t, kUsageNames.size()>;

/// Tracks the minimum and the maximum of the added values, ignoring NaN.
struct ValueRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;

  void add_value(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] std::string to_text() const {
    if (low > high) return "-";
    // Normalized coordinates need decimals.
    const int precision = high < 10 && (low != std::floor(low) || high != std::floor(high)) ? 2 : 0;
    if (low == high) return fmt::format("{:.{}f}", low, precision);
    return fmt::format("{:.{}f}..{:.{}f}", low, precision, high, precision);
  }
  [[nodiscard]] Json to_json() const { return low > high ? Json() : Json::array({low, high}); }
};

struct ClassRow {
  std::string name;
  std::string_view role;
  UsageCounts counts{};
};

struct VideoRow {
  std::string_view role;
  UsageCounts counts{};
  ValueRange width_range, height_range, x_range, y_range, person_count_range;
};

struct SplitStatistics {
  UsageCounts counts{};
  ValueRange person_count_range;
  double mean_person_count = 0;
  std::vector<ClassRow> class_rows;
  std::map<std::string, VideoRow, decltype(&natural_less)> video_rows{natural_less};
};

std::string get_subset_name(const Split& split) {
  return split.evaluate_on == data::EvaluationSubset::kValidation ? "validation" : "test";
}

std::vector<ClipUsage> get_clip_usages(const Dataset& dataset, const Split& split) {
  std::vector<ClipUsage> usages(dataset.clips.size(), kUnused);
  for (const size_t i : split.train_indices) usages[i] = kTrain;
  for (const size_t i : split.test_indices) {
    usages[i] = split.label_to_target[dataset.clips[i].label] >= 0 ? kTestKnown : kTestUnknown;
  }
  return usages;
}

SplitStatistics compute_split_statistics(const Dataset& dataset, const Split& split) {
  SplitStatistics statistics;
  for (size_t label = 0; const std::string& name : dataset.classes) {
    const char* role = std::ranges::count(split.unknown_classes, name) > 0 ? "unknown" : "absent";
    if (std::ranges::count(split.ignored_classes, name) > 0) role = "ignored";
    if (split.label_to_target[label++] >= 0) role = "known";
    statistics.class_rows.push_back({name, role});
  }
  const std::vector<ClipUsage> usages = get_clip_usages(dataset, split);
  for (size_t i = 0; i < usages.size(); ++i) {
    const Clip& clip = dataset.clips[i];
    VideoRow& video = statistics.video_rows[clip.video_name];
    video.role = clip.is_test ? "test" : "train";
    const auto person_count = static_cast<double>(clip.people.size());
    video.width_range.add_value(clip.width);
    video.height_range.add_value(clip.height);
    video.person_count_range.add_value(person_count);
    for (const data::Track& track : clip.people) {
      for (const auto [x, y] : track.keypoints) {
        video.x_range.add_value(x);
        video.y_range.add_value(y);
      }
    }
    ++video.counts[usages[i]];
    ++statistics.class_rows[clip.label].counts[usages[i]];
    ++statistics.counts[usages[i]];
    statistics.person_count_range.add_value(person_count);
    statistics.mean_person_count += person_count;
  }
  statistics.mean_person_count /= static_cast<double>(usages.size());
  for (const auto& name : split.validation_videos) statistics.video_rows[name].role = "validation";
  return statistics;
}

std::string format_class_table(const SplitStatistics& statistics, const std::string& subset_name) {
  Table table{.header = {"class", "role", "train", subset_name, "unused"}};
  const auto add_row = [&](const ClassRow& row) {
    table.add_row({row.name, std::string(row.role), fmt::to_string(row.counts[kTrain]),
                   fmt::to_string(row.counts[kTestKnown] + row.counts[kTestUnknown]),
                   fmt::to_string(row.counts[kUnused])});
  };
  std::ranges::for_each(statistics.class_rows, add_row);
  add_row({"(all)", "", statistics.counts});
  return table.to_aligned_text();
}

std::string format_video_table(const SplitStatistics& statistics) {
  Table table{.header = {"video", "role", "train", "known", "unknown", "unused", "people", "frame",
                         "x", "y"}};
  for (const auto& [name, video] : statistics.video_rows) {
    std::vector<std::string> row = {name, std::string(video.role)};
    for (const int64_t clip_count : video.counts) row.push_back(fmt::to_string(clip_count));
    row.insert(row.end(), {video.person_count_range.to_text(),
                           video.width_range.to_text() + "x" + video.height_range.to_text(),
                           video.x_range.to_text(), video.y_range.to_text()});
    table.add_row(row);
  }
  return table.to_aligned_text();
}

Json append_counts(Json object, const UsageCounts& counts) {
  for (size_t usage = 0; usage < counts.size(); ++usage) object[kUsageNames[usage]] = counts[usage];
  return object;
}

}  // namespace

std::string format_split_text(const Dataset& dataset, const Split& split) {
  const SplitStatistics statistics = compute_split_statistics(dataset, split);
  const std::string subset_name = get_subset_name(split);
  std::string text = dataset.is_synthetic ? "This data is synthetic.\n" : "";
  text +=
      fmt::format("{} clips from {} videos, with {} frames and {} joints.\n", dataset.clips.size(),
                  statistics.video_rows.size(), dataset.frame_count, dataset.layout.size());
  text += fmt::format("People per clip: {}, mean {:.1f}.\n",
                      statistics.person_count_range.to_text(), statistics.mean_person_count);
  text += fmt::format("Training clips: {}. Evaluated {} clips: {} known, {} unknown.\n",
                      statistics.counts[kTrain], subset_name, statistics.counts[kTestKnown],
                      statistics.counts[kTestUnknown]);
  text += subset_name == "validation"
              ? "Validation videos are held out of training, and no test clip is used.\n"
              : "Validation videos are trained on, unless split.evaluate_on is validation.\n";
  text += fmt::format("\n{}\n{}", format_class_table(statistics, subset_name),
                      format_video_table(statistics));
  if (!dataset.notes.empty()) text += "\nNotes:\n";
  for (const auto& note : dataset.notes) text += "- " + escape_control_characters(note) + "\n";
  if (!dataset.warnings.empty()) text += "\nWarnings:\n";
  for (const Warning& warning : dataset.warnings) {
    text += "- " + escape_control_characters(warning.message) + "\n";
  }
  return text;
}

std::string format_invalid_split_text(const Dataset& dataset, const data::SplitConfig& config) {
  Split split;
  const std::vector<std::string> untrained_classes = config.get_untrained_classes();
  for (const std::string& name : dataset.classes) {
    const bool is_known = !find_name(untrained_classes, name);
    split.label_to_target.push_back(is_known ? static_cast<int>(split.known_classes.size()) : -1);
    (is_known ? split.known_classes : split.unknown_classes).push_back(name);
  }
  for (size_t i = 0; i < dataset.clips.size(); ++i) {
    const Clip& clip = dataset.clips[i];
    if (!clip.is_test && split.label_to_target[clip.label] < 0) continue;
    (clip.is_test ? split.test_indices : split.train_indices).push_back(i);
  }
  return format_split_text(dataset, split);
}

std::string format_split_json(const Dataset& dataset, const Split& split) {
  const SplitStatistics statistics = compute_split_statistics(dataset, split);
  Json json = append_counts({}, statistics.counts);
  json["evaluate_on"] = get_subset_name(split);
  json["simulated"] = dataset.is_synthetic;
  json["frames"] = dataset.frame_count;
  json["joints"] = dataset.layout.size();
  json["people"] = statistics.person_count_range.to_json();
  json["mean_people"] = statistics.mean_person_count;
  json["known"] = split.known_classes;
  json["unknown"] = split.unknown_classes;
  json["ignored"] = split.ignored_classes;
  json["validation_videos"] = split.validation_videos;
  for (const ClassRow& row : statistics.class_rows) {
    json["classes"].push_back(append_counts({{"name", row.name}, {"role", row.role}}, row.counts));
  }
  for (const auto& [name, video] : statistics.video_rows) {
    Json row = append_counts({{"name", name}, {"role", video.role}}, video.counts);
    row["people"] = video.person_count_range.to_json();
    row["width"] = video.width_range.to_json();
    row["height"] = video.height_range.to_json();
    row["x"] = video.x_range.to_json();
    row["y"] = video.y_range.to_json();
    json["videos"].push_back(std::move(row));
  }
  json["notes"] = dataset.notes;
  json["warnings"] = dataset.warnings;
  return dump_json(json, 2) + '\n';
}

void write_clip_lists(const Dataset& dataset, const Split& split,
                      const std::filesystem::path& output_directory) {
  const std::vector<ClipUsage> usages = get_clip_usages(dataset, split);
  std::map<std::filesystem::path, std::string> lines_by_path;
  for (const ClipUsage usage : {kTrain, kTestKnown, kTestUnknown}) {
    const std::filesystem::path path = output_directory / fmt::format("{}.txt", kUsageNames[usage]);
    std::string& lines = lines_by_path[path];
    for (size_t i = 0; i < usages.size(); ++i) {
      if (usages[i] == usage) lines += escape_control_characters(dataset.clips[i].id) + '\n';
    }
    check_output_path(path, OutputKind::kClipList, lines);
  }
  for (const auto& [path, lines] : lines_by_path) write_file(path, lines);
}

}  // namespace osgar::report
