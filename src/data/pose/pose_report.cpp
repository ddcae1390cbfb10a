#include "data/pose/pose_report.h"

#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

constexpr double kMaxOutsideFraction = 0.25;
constexpr double kMinTransposedOutsideFraction = 0.05;

void report_counts(const PoseStatistics& statistics, const PoseOptions& options,
                   std::vector<std::string>& notes, std::vector<Warning>& warnings) {
  const auto report_dropped = [&](int64_t dropped_count, int64_t kept_count, std::string_view noun,
                                  std::string_view key, double threshold) {
    if (dropped_count == 0) return;
    std::string message =
        fmt::format("Dropped {} of {} {}, whose confidence is below data.{}={}.", dropped_count,
                    dropped_count + kept_count, noun, key, threshold);
    if (dropped_count > kept_count) {
      warnings.push_back({"low_confidence", message + " Check the estimator, or lower the key."});
    } else {
      notes.push_back(std::move(message));
    }
  };
  report_dropped(statistics.low_confidence_person_count, statistics.person_count, "detections",
                 "min_person_confidence", options.min_person_confidence);
  report_dropped(statistics.low_confidence_joint_count, statistics.joint_count, "joints",
                 "min_joint_confidence", options.min_joint_confidence);
  if (statistics.other_category_count > 0) {
    notes.push_back(fmt::format("Skipped detections of categories other than people: {}.",
                                statistics.other_category_count));
  }
  if (statistics.outlier_joint_count > 0) {
    notes.push_back(fmt::format("Outliers beyond twice the frame size: {} of {} joints.",
                                statistics.outlier_joint_count, statistics.joint_count));
  }
  if (statistics.unscaled_person_count > 0) {
    warnings.push_back(
        {"mixed_units",
         fmt::format("{} of {} poses lie within 2 pixels of the origin, so they may be normalized "
                     "while the others are in pixels. Use one unit.",
                     statistics.unscaled_person_count, statistics.person_count)});
  }
}

std::optional<Warning> check_frame_size(const PoseStatistics& statistics, FrameSize size) {
  if (statistics.outside_joint_count == 0) return std::nullopt;
  const double outside_fraction = static_cast<double>(statistics.outside_joint_count) /
                                  static_cast<double>(statistics.joint_count);
  const bool fits_transposed =
      10 * statistics.transposed_outside_joint_count < statistics.outside_joint_count;
  if (outside_fraction < (fits_transposed ? kMinTransposedOutsideFraction : kMaxOutsideFraction))
    return std::nullopt;
  return Warning{"frame_size", fmt::format("{:.0f}% of the joints are outside the {}x{} frame. {}",
                                           100 * outside_fraction, size.width, size.height,
                                           fits_transposed ? "Its width and height may be swapped."
                                                           : "Check the frame size.")};
}

}  // namespace

PoseStatistics& PoseStatistics::operator+=(const PoseStatistics& other) {
  person_count += other.person_count;
  joint_count += other.joint_count;
  low_confidence_person_count += other.low_confidence_person_count;
  low_confidence_joint_count += other.low_confidence_joint_count;
  other_category_count += other.other_category_count;
  outside_joint_count += other.outside_joint_count;
  transposed_outside_joint_count += other.transposed_outside_joint_count;
  outlier_joint_count += other.outlier_joint_count;
  outlier_person_count += other.outlier_person_count;
  unscaled_person_count += other.unscaled_person_count;
  return *this;
}

void report_statistics(const PoseStatistics& statistics, const PoseOptions& options,
                       PoseSequence& sequence) {
  report_counts(statistics, options, sequence.notes, sequence.warnings);
  if (auto warning = check_frame_size(statistics, sequence.size))
    sequence.warnings.push_back(std::move(*warning));
}

void report_sources(std::span<const SourceReport> sources, const PoseOptions& options,
                    Dataset& dataset) {
  struct ClipGroup {
    std::string message;
    std::vector<std::string> clip_ids;
  };
  std::map<std::string, std::vector<std::string>> clip_ids_by_note;
  std::map<std::string, ClipGroup> groups_by_code;
  const auto add_warning = [&](const Warning& warning, const SourceReport& source) {
    ClipGroup& group = groups_by_code[warning.code];
    if (group.message.empty()) group.message = warning.message;
    std::ranges::copy(source.clip_ids, std::back_inserter(group.clip_ids));
  };
  // One clip says little about a frame size, so the sources of each size are pooled.
  std::map<std::pair<float, float>, PoseStatistics> statistics_by_size;
  PoseStatistics total_statistics;
  for (const SourceReport& source : sources) {
    total_statistics += source.statistics;
    statistics_by_size[{source.size.width, source.size.height}] += source.statistics;
  }
  for (const SourceReport& source : sources) {
    for (const std::string& note : source.notes)
      std::ranges::copy(source.clip_ids, std::back_inserter(clip_ids_by_note[note]));
    for (const Warning& warning : source.warnings) add_warning(warning, source);
    const PoseStatistics& statistics = statistics_by_size[{source.size.width, source.size.height}];
    if (const auto warning = check_frame_size(statistics, source.size))
      add_warning(*warning, source);
  }
  for (const auto& [note, ids] : clip_ids_by_note) add_dataset_note(dataset, note + " Clips", ids);
  for (const auto& [code, group] : groups_by_code)
    add_dataset_warning(dataset, code, group.message + " Clips", group.clip_ids);
  report_counts(total_statistics, options, dataset.notes, dataset.warnings);
}

}  // namespace osgar::data
