#include <set>

#include "base/parallel.h"
#include "base/strings.h"
#include "data/builtin.h"
#include "data/pose/pose_conversion.h"
#include "data/pose/pose_input.h"
#include "data/pose/pose_report.h"
#include "data/readers/manifest_rows.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/pose_output.h"
#include "osgar/data/readers/track_utils.h"
#include "osgar/data/tracking.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

struct ManifestConfig {
  fs::path path;
  Layout layout;
  std::optional<FrameSize> frame_size = {};  // default for rows without width and height
  std::optional<double> fps = {};            // default if neither the row nor the file has one
  std::optional<VideoPattern> video_pattern = {};
  PoseOptions pose_options = {};
};

struct ManifestClip {
  Clip clip;
  ClipLength length;
};

/// Builds the clips of a manifest, reading each file once.
struct ManifestClipBuilder {
  const ManifestConfig& config;
  const io::CsvTable& table;
  const DatasetOptions& options;
  Layout layout = options.uses_rgb() ? get_named_layout("box") : config.layout;

  /// Returns one clip for each of `rows`, or nullopt if its pose file contains no person. Sets
  /// `reports` to one per file.
  std::vector<std::optional<ManifestClip>> build_clips(std::span<const ManifestRow> rows,
                                                       std::vector<SourceReport>& reports) const {
    const std::vector<std::vector<size_t>> row_groups = group_rows_by_source(rows);
    std::vector<std::optional<ManifestClip>> clips(rows.size());
    reports.resize(row_groups.size());
    parallel_for_each(row_groups.size(), [&](size_t group_index) {
      SourceReport& report = reports[group_index];
      const std::optional<PoseSequence> sequence =
          load_sequence(rows[row_groups[group_index].front()], report);
      if (!sequence) return;
      for (const size_t i : row_groups[group_index])
        report.clip_ids.push_back(clips[i].emplace(build_clip(rows[i], *sequence)).clip.id);
    });
    return clips;
  }

 private:
  /// Returns the indices of the rows that read the same input in the same way.
  static std::vector<std::vector<size_t>> group_rows_by_source(std::span<const ManifestRow> rows) {
    using SourceKey = std::tuple<fs::path, fs::path, std::optional<double>, float, float,
                                 std::vector<std::string>>;
    std::map<SourceKey, size_t> group_indices;
    std::vector<std::vector<size_t>> row_groups;
    for (size_t i = 0; const ManifestRow& row : rows) {
      const auto [width, height] = row.frame_size.value_or(FrameSize());
      const SourceKey key(row.poses_path, row.video_path, row.fps, width, height, row.input_joints);
      const auto [entry, is_new] = group_indices.try_emplace(key, row_groups.size());
      (is_new ? row_groups.emplace_back() : row_groups[entry->second]).push_back(i++);
    }
    return row_groups;
  }

  /// Returns nullopt if the pose file contains no person.
  std::optional<PoseSequence> read_sequence(const ManifestRow& row,
                                            PoseStatistics& statistics) const {
    PoseSource source{row.poses_path, row.frame_size ? row.frame_size : config.frame_size,
                      row.video_path};
    if (options.uses_rgb()) {
      source.video_info = options.frame_source->probe_video(row.video_path);
      if (options.modality == InputModality::kFrames)
        return PoseSequence::from_video(layout, row.video_path, *source.video_info);
    }
    PoseOptions pose_options = config.pose_options;
    if (!row.input_joints.empty()) pose_options.input_joints = row.input_joints;
    PoseFile file = read_pose_input(row.poses_path, pose_options);
    try {
      PoseSequence sequence = convert_pose_file(file, source, layout, pose_options);
      if (source.video_info) sequence.last_frame = source.video_info->last_frame;
      statistics = file.statistics;
      return sequence;
    } catch (const NoPosesError&) {
      statistics = file.statistics;
      return std::nullopt;
    }
  }

  std::optional<PoseSequence> load_sequence(const ManifestRow& row, SourceReport& report) const {
    check_has_input(row);
    std::optional<PoseSequence> sequence = read_sequence(row, report.statistics);
    if (!sequence) return std::nullopt;
    if (!sequence->fps) sequence->fps = config.fps;
    if (row.fps) sequence->fps = row.fps;
    sequence->video_path = row.video_path;
    report.size = sequence->size;
    report.notes = sequence->notes;
    link_tracks(*sequence, sequence->fps.value_or(kDefaultFps), config.pose_options.track_mode);
    if (sequence->notes.size() > report.notes.size())  // the tracker's note differs for every file
      report.notes.emplace_back("Track IDs were assigned or repaired (data.tracks).");
    report.warnings = sequence->warnings;
    return sequence;
  }

  ManifestClip build_clip(const ManifestRow& row, const PoseSequence& sequence) const {
    const int64_t first_frame = row.first_frame.value_or(sequence.first_frame);
    const int64_t last_frame = row.last_frame.value_or(sequence.last_frame);
    check_range(row, sequence, first_frame, last_frame);
    Clip clip = extract_window(sequence, first_frame, last_frame, options.frame_count).clip;
    const bool has_range = row.first_frame || row.last_frame;
    clip.id = has_range ? fmt::format("{}:{}-{}", row.name, first_frame, last_frame) : row.name;
    clip.video_name = row.video_name;
    clip.is_test = row.subset == ManifestRow::Subset::kTest;
    return {std::move(clip), {last_frame - first_frame + 1, sequence.fps}};
  }

  void check_range(const ManifestRow& row, const PoseSequence& sequence, int64_t first_frame,
                   int64_t last_frame) const {
    const std::vector<int64_t>& processed_frames = sequence.processed_frames;
    const int64_t range_length = last_frame - first_frame + 1;
    const int64_t missing_count = std::max(sequence.first_frame - first_frame, 0L) +
                                  std::max(last_frame - sequence.last_frame, 0L);
    // Some estimators omit frames without people, so their output may not cover the full range.
    const bool may_be_truncated = !options.uses_rgb() && processed_frames.empty();
    const int64_t tolerance = may_be_truncated ? range_length / 2 : sequence.frame_stride - 1;
    if (first_frame < 0 || first_frame > last_frame || missing_count > tolerance) {
      const std::string message =
          fmt::format("requests frames {} to {}, but {} has {} to {}. Correct the range.",
                      first_frame, last_frame, row.name, sequence.first_frame, sequence.last_frame);
      table.throw_row_error(*row.cells, message);
    }
    for (const int64_t offset : sample_uniform_indices(range_length, options.frame_count)) {
      const int64_t frame_number = sequence.get_nearest_frame(first_frame + offset);
      if (processed_frames.empty() || std::ranges::binary_search(processed_frames, frame_number))
        continue;
      const std::string message =
          fmt::format("requires frame {} of {}, which was not extracted.", frame_number, row.name);
      table.throw_row_error(*row.cells, message, ErrorCode::kPosesNotExtracted);
    }
  }

  void check_has_input(const ManifestRow& row) const {
    if (options.modality != InputModality::kFrames && row.poses_path.empty()) {
      table.throw_row_error(*row.cells, row.name + " is a video, but the model requires poses.",
                            ErrorCode::kPosesNotExtracted);
    }
    if (options.uses_rgb() && row.video_path.empty()) {
      table.throw_row_error(
          *row.cells, "has only poses, but an RGB model requires a video in the column `frames`.");
    }
  }
};

fs::path find_manifest_file(const fs::path& path) {
  if (fs::is_regular_file(path)) return path;
  constexpr auto kDescription = "a CSV file with the columns path, label, split and video";
  const auto has_manifest = [](const fs::path& root) { return path_exists(root / "manifest.csv"); };
  return find_directory("data.path", path, kDescription, has_manifest) / "manifest.csv";
}

std::vector<std::string> list_classes(const io::CsvTable& table,
                                      std::span<const ManifestRow> rows) {
  std::vector<std::string> labels;
  for (const ManifestRow& row : rows) labels.push_back(row.label);
  // An unknown class may have only test clips, which `rows` omits in a run on validation videos.
  for (const io::CsvRow& cells : table.get_rows()) labels.push_back(table.get_text(cells, "label"));
  return list_distinct_classes(labels);
}

Dataset read_manifest(const ManifestConfig& config, const DatasetOptions& options) {
  const ManifestOptions manifest_options{options.is_unlabeled, config.video_pattern};
  const io::CsvTable table = open_manifest(find_manifest_file(config.path), manifest_options);
  const std::vector<ManifestRow> rows =
      read_manifest_rows(table, options.includes_test_clips, manifest_options);
  const ManifestClipBuilder builder{config, table, options};
  Dataset dataset{.layout = builder.layout, .frame_count = options.frame_count};
  dataset.classes =
      options.is_unlabeled ? std::vector{std::string(kUnlabeledClass)} : list_classes(table, rows);
  std::map<std::string, int> label_by_name;
  for (int label = 0; const std::string& name : dataset.classes) label_by_name[name] = label++;

  std::set<std::string> validation_videos;
  std::vector<ClipLength> lengths;
  std::vector<std::string> assumed_fps_ids;
  std::vector<std::string> empty_row_names;
  std::vector<SourceReport> reports;
  for (size_t i = 0;
       std::optional<ManifestClip>& manifest_clip : builder.build_clips(rows, reports)) {
    const ManifestRow& row = rows[i++];
    if (!manifest_clip) {
      empty_row_names.push_back(row.name);
      continue;
    }
    Clip& clip = dataset.clips.emplace_back(std::move(manifest_clip->clip));
    clip.label = label_by_name.at(row.label);
    if (row.subset == ManifestRow::Subset::kValidation) validation_videos.insert(row.video_name);
    lengths.push_back(manifest_clip->length);
    if (!manifest_clip->length.fps) assumed_fps_ids.push_back(clip.id);
  }
  set_median_clip_length(dataset, lengths, options);
  report_sources(reports, config.pose_options, dataset);
  if (!config.video_pattern && !options.is_unlabeled) check_video_count(dataset);
  dataset.validation_videos = {validation_videos.begin(), validation_videos.end()};
  add_dataset_note(dataset,
                   fmt::format("Clips assumed to be {} fps, as data.fps is unset", kDefaultFps),
                   assumed_fps_ids);
  add_dataset_note(dataset, "Validation videos, trained on unless split.evaluate_on=validation",
                   dataset.validation_videos);
  add_dataset_warning(dataset, "skipped_clips", "Skipped rows whose files contain no person",
                      empty_row_names);
  dataset.empty_clip_count = std::ssize(empty_row_names);
  add_dataset_note(dataset, "Unused columns", list_unused_columns(table));
  return dataset;
}

}  // namespace

DatasetReader configure_manifest(ConfigSection& section) {
  ManifestConfig config;
  section.read("path", config.path);
  config.layout = read_layout(section);
  if (const auto size = read_image_size(section, "frame_size", make_closed_range(1, 1e6))) {
    config.frame_size = {static_cast<float>(size->width), static_cast<float>(size->height)};
  }
  section.read("fps", config.fps, kFpsRange);
  config.video_pattern = VideoPattern::read_pattern(section);
  config.pose_options = read_pose_options(section);
  return [config](const DatasetOptions& options) { return read_manifest(config, options); };
}

}  // namespace osgar::data
