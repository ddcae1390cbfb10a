#include <set>

#include "base/parallel.h"
#include "base/strings.h"
#include "data/builtin.h"
#include "data/pose/coordinates.h"
#include "data/pose/input_layout.h"
#include "data/pose/pose_report.h"
#include "data/pose/pyskl_poses.h"
#include "data/readers/pyskl_clips.h"
#include "data/row_linking.h"
#include "osgar/data/readers/track_utils.h"

namespace osgar::data {
namespace {

struct PysklConfig {
  PysklClipConfig clips;
  Layout layout;
  PoseOptions pose_options;
  std::optional<double> fps;
};

/// Fills the clips of a dataset with the people of their annotations.
class PysklClipLoader {
 public:
  PysklClipLoader(const PysklConfig& config, std::vector<io::PickleValue> annotations,
                  Dataset& dataset)
      : config_(config), annotations_(std::move(annotations)), dataset_(dataset) {}

  void load_clips(const DatasetOptions& options) {
    parallel_for_each(annotations_.size(), [&](size_t i) { load_rows(i); });
    // Whether rows are tracks depends on the evidence of all clips, so linking is a second pass.
    const std::vector<size_t> untracked_indices = select_untracked_clips();
    parallel_for_each(untracked_indices.size(), [&](size_t k) {
      PoseStatistics ignored_statistics;
      PoseSequence sequence = read_sequence(untracked_indices[k], ignored_statistics);
      link_rows(sequence);
      sample_people(sequence, dataset_.clips[untracked_indices[k]]);
    });
    std::vector<std::string> linked_ids;
    for (const size_t i : untracked_indices) linked_ids.push_back(dataset_.clips[i].id);
    add_dataset_note(dataset_, "Clips whose rows were linked into tracks (data.tracks)",
                     linked_ids);
    report_sources(reports_, config_.pose_options, dataset_);
    report_joints();
    set_median_clip_length(dataset_, lengths_, options);
  }

 private:
  /// Returns the poses of annotation `index` in pixels, with rows as track IDs.
  PoseSequence read_sequence(size_t index, PoseStatistics& statistics) const {
    PoseFile file =
        read_pyskl_poses(annotations_[index], std::ssize(input_joints_), config_.pose_options);
    PoseSequence sequence{.size = file.frame_sizes.front(),
                          .last_frame = file.frame_numbers.back(),
                          .poses = std::move(file.poses)};
    statistics = file.statistics;
    convert_to_pixels(sequence, statistics,
                      "data.path: clip " + quote_text(dataset_.clips[index].id));
    return sequence;
  }

  void load_rows(size_t index) {
    Clip& clip = dataset_.clips[index];
    SourceReport& report = reports_[index];
    PoseSequence sequence = read_sequence(index, report.statistics);
    report.clip_ids = {clip.id};
    report.size = sequence.size;
    report.notes = sequence.notes;
    lengths_[index] = {sequence.last_frame + 1, config_.fps};
    if (sequence.poses.empty()) return;
    sample_poses_[index] = sequence.poses[sequence.poses.size() / 2];
    if (config_.pose_options.track_mode == TrackMode::kAuto)
      continuities_[index] = measure_row_continuity(sequence);
    sample_people(sequence, clip);
  }

  void sample_people(PoseSequence& sequence, Clip& clip) const {
    sequence.layout = config_.layout;
    converter_.convert_poses(sequence.poses);
    Window window = extract_window(sequence, 0, sequence.last_frame, dataset_.frame_count);
    std::map<int64_t, Track> people;  // by row
    for (size_t n = 0; n < window.track_ids.size(); ++n)
      people[window.track_ids[n]] = std::move(window.clip.people[n]);
    clip.people.clear();
    for (auto& [row, person] : people) clip.people.push_back(std::move(person));
    clip.width = sequence.size.width;
    clip.height = sequence.size.height;
  }

  [[nodiscard]] std::vector<size_t> select_untracked_clips() const {
    const TrackMode mode = config_.pose_options.track_mode;
    if (mode == TrackMode::kKeep) return {};
    const std::vector<size_t> discontinuous_indices = find_untracked_clips(continuities_);
    std::set<size_t> indices(discontinuous_indices.begin(), discontinuous_indices.end());
    for (size_t i = 0; i < annotations_.size(); ++i) {
      if (reports_[i].statistics.person_count == 0) continue;
      if (mode == TrackMode::kLink || is_compressed_annotation(annotations_[i])) indices.insert(i);
    }
    return {indices.begin(), indices.end()};
  }

  void report_joints() {
    std::erase_if(sample_poses_, [](const Pose& pose) { return pose.keypoints.empty(); });
    check_input_joints(sample_poses_, input_joints_, dataset_.warnings);
    if (auto note = converter_.format_note()) dataset_.notes.push_back(std::move(*note));
  }

  const PysklConfig& config_;
  std::vector<io::PickleValue> annotations_;
  Dataset& dataset_;
  std::vector<std::string> input_joints_ = config_.pose_options.input_joints.empty()
                                               ? config_.layout.joints
                                               : config_.pose_options.input_joints;
  LayoutConverter converter_{input_joints_, config_.layout, config_.clips.path.native()};
  // These are parallel to annotations_.
  std::vector<SourceReport> reports_{annotations_.size()};
  std::vector<ClipLength> lengths_{annotations_.size()};
  std::vector<RowContinuity> continuities_{annotations_.size()};
  std::deque<Pose> sample_poses_{annotations_.size()};
};

Dataset read_pyskl(const PysklConfig& config, const DatasetOptions& options) {
  Dataset dataset{.layout = config.layout, .frame_count = options.frame_count};
  PysklClipLoader(config, list_pyskl_clips(config.clips, options, dataset), dataset)
      .load_clips(options);
  return dataset;
}

}  // namespace

DatasetReader configure_pyskl(ConfigSection& section) {
  PysklConfig config;
  section.read("path", config.clips.path);
  section.read("classes", config.clips.classes);
  config.layout = read_layout(section);
  section.read("train_split", config.clips.train_split);
  section.read("test_split", config.clips.test_split);
  section.read("test_videos", config.clips.test_videos);
  config.clips.video_pattern = VideoPattern::read_pattern(section);
  section.read("fps", config.fps, make_range_above(0));
  config.pose_options = read_pose_options(section);
  std::set<std::string> unique_names;
  for (const std::string& name : config.clips.classes) {
    if (unique_names.insert(normalize_name(name)).second) continue;
    section.throw_invalid_value("classes", fmt::format("names \"{}\" twice. Rename one.", name));
  }
  return [config](const DatasetOptions& options) { return read_pyskl(config, options); };
}

}  // namespace osgar::data
