#include <set>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/output_guard.h"
#include "base/signals.h"
#include "data/video_files.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/readers/pose_output.h"
#include "osgar/data/tracking.h"
#include "pipelines/pose_extractor.h"

namespace osgar::pipelines {
namespace {

namespace fs = std::filesystem;

/// The processed frames of one job: those in its output file and in `<output>.unfinished/*.json`.
class ExtractionCheckpoint {
 public:
  ExtractionCheckpoint(const fs::path& output_path, uint64_t job_hash)
      : directory_(output_path.string() + ".unfinished"), job_hash_(job_hash), lock_(directory_) {
    if (fs::exists(output_path)) merge_part(data::read_pose_json(output_path));
    output_frame_count_ = frame_numbers.size();
    for (const fs::path& part_path : list_directory(directory_)) {
      if (part_path.extension() != ".json" || data::read_job_hash(part_path) != job_hash) continue;
      merge_part(data::read_pose_json(part_path));
    }
  }

  /// Removes the directory if it contains only the lock file.
  ~ExtractionCheckpoint() {
    std::error_code ignored_error;
    const fs::directory_iterator entries(directory_, ignored_error);
    if (std::distance(entries, {}) == 1) fs::remove_all(directory_, ignored_error);
  }

  /// Writes the frames and poses of `part` to disk, and moves them out of it.
  void save_part(data::PoseFile& part, const data::Layout& layout) {
    if (part.frame_numbers.empty()) return;
    const auto path = directory_ / fmt::format("{}-{}.json", job_hash_, part.frame_numbers.front());
    data::write_pose_json({.layout = layout, .size = part.frame_sizes.front(), .poses = part.poses},
                          part.frame_numbers, job_hash_, /*is_complete=*/false, path);
    merge_part({.poses = std::exchange(part.poses, {}),
                .frame_sizes = part.frame_sizes,
                .frame_numbers = std::exchange(part.frame_numbers, {})});
  }

  [[nodiscard]] bool has_new_frames() const { return frame_numbers.size() > output_frame_count_; }
  void remove_directory() const { fs::remove_all(directory_); }

  std::set<int64_t> frame_numbers;
  std::deque<data::Pose> poses;  // without track IDs
  data::FrameSize frame_size;
  bool is_complete = false;  // the output file covers the entire video

 private:
  void merge_part(data::PoseFile part) {
    for (data::Pose& pose : part.poses) {
      if (frame_numbers.contains(pose.frame_number)) continue;
      poses.push_back({.frame_number = pose.frame_number, .keypoints = std::move(pose.keypoints)});
    }
    frame_numbers.insert(part.frame_numbers.begin(), part.frame_numbers.end());
    frame_size = part.frame_sizes.at(0);
    is_complete |= part.is_complete;
  }

  fs::path directory_;
  uint64_t job_hash_;
  DirectoryLock lock_;
  size_t output_frame_count_ = 0;
};

/// Returns the job hash. Throws UserError if `output_path` exists and has a different one.
uint64_t check_job_hash(PoseExtractor& extractor, const ExtractionJob& job,
                        const fs::path& output_path) {
  const uint64_t fingerprint = extractor.compute_fingerprint(/*uses_detector=*/true);
  const uint64_t job_hash = hash_combine(fingerprint, data::hash_video(job.video_path));
  check_output_path(output_path, OutputKind::kPoseJson, fmt::format("{:020}", job_hash));
  return job_hash;
}

void run_job(PoseExtractor& extractor, const ExtractionJob& job, const fs::path& output_path) {
  const fs::path& video_path = job.video_path;
  const int64_t frame_step = extractor.config.estimator.frame_step;
  const data::Layout layout = extractor.config.estimator.get_layout();
  const uint64_t job_hash = check_job_hash(extractor, job, output_path);
  ExtractionCheckpoint checkpoint(output_path, job_hash);
  const std::set<int64_t>& saved_frames = checkpoint.frame_numbers;
  // A frame directory is always read again, because images may have been added to it.
  if (checkpoint.is_complete && !fs::is_directory(video_path)) return checkpoint.remove_directory();
  if (checkpoint.has_new_frames()) {
    log::info("Resuming {} after {} processed frames", video_path.string(), saved_frames.size());
  }
  const auto should_process = [&](int64_t frame_number) {
    return !saved_frames.contains(frame_number) && std::ranges::any_of(job.ranges, [&](auto range) {
      return frame_number + frame_step > range.first && frame_number - frame_step < range.second;
    });
  };
  const DeferredSignalGuard signal_guard;
  Stopwatch timer;
  data::PoseFile pose_file;
  const int64_t last_frame = std::ranges::max(job.ranges, {}, &FrameRange::second).second;
  const auto should_continue = [&](int64_t frame_number) {
    const int signal = DeferredSignalGuard::get_pending_signal();
    if (signal != 0 || timer.get_elapsed_seconds() >= extractor.config.runtime.checkpoint_seconds) {
      checkpoint.save_part(pose_file, layout);
      timer = {};
    }
    if (signal != 0) throw InterruptedError(signal);
    return frame_number - frame_step < last_frame;
  };
  extractor.get_estimator().process_video(video_path, pose_file, extractor.on_progress,
                                          should_process, should_continue);
  checkpoint.save_part(pose_file, layout);
  if (checkpoint.has_new_frames()) {
    const std::vector frame_numbers(saved_frames.begin(), saved_frames.end());
    pose_file.poses = std::move(checkpoint.poses);
    pose_file.frame_sizes = {checkpoint.frame_size};
    pose_file.frame_numbers = frame_numbers;
    auto sequence = data::build_pose_sequence(std::move(pose_file), video_path, layout);
    data::link_tracks(sequence, sequence.fps.value_or(data::kDefaultFps));
    const bool is_complete = std::ranges::count(job.ranges, kAllFrames) > 0;
    data::write_pose_json(sequence, frame_numbers, job_hash, is_complete, output_path);
    if (sequence.poses.empty()) log::warn("no person was detected in {}", video_path.string());
  }
  checkpoint.remove_directory();
  if (saved_frames.empty()) {
    throw_file_error(video_path, "no frame is in the requested range. Correct the range.");
  }
}

/// Throws UserError if outputs exist and none matches its job, so that a directory never mixes
/// settings. One match proves equal settings: any other mismatch is then a modified video.
void check_same_settings(PoseExtractor& extractor, const ExtractionJobs& jobs) {
  std::exception_ptr mismatch_error;
  for (const auto& [output_path, job] : jobs) {
    if (!fs::exists(output_path)) continue;
    try {
      check_job_hash(extractor, job, output_path);
      return;
    } catch (const UserError&) {
      mismatch_error = std::current_exception();
    }
  }
  if (mismatch_error) std::rethrow_exception(mismatch_error);
}

}  // namespace

void extract_videos(PoseExtractor& extractor, const ExtractionJobs& jobs) {
  check_same_settings(extractor, jobs);
  std::vector<UserError> errors;
  extractor.on_progress("videos", 0, std::ssize(jobs));
  for (int64_t completed_count = 0; const auto& [output_path, job] : jobs) {
    try {
      run_job(extractor, job, output_path);
    } catch (const UserError& error) {
      // A repeated message comes from the models or the disk, and would recur for every video.
      const std::string_view message = error.what();
      if (jobs.size() == 1 || (!errors.empty() && errors.back().what() == message)) throw;
      errors.push_back(error);
    }
    extractor.on_progress("videos", ++completed_count, std::ssize(jobs));
  }
  if (errors.empty()) return;
  for (const UserError& error : std::span(errors).subspan(1)) log::warn("{}", error.what());
  throw_user_error(errors[0].get_code(), "{} {} of the {} videos were extracted.", errors[0].what(),
                   jobs.size() - errors.size(), jobs.size());
}

}  // namespace osgar::pipelines
