#pragma once

#include "osgar/base/progress.h"
#include "osgar/data/pose/pose_json.h"
#include "vision/estimator_config.h"

namespace osgar::vision {

struct ExecutionOptions {
  int64_t thread_count = 1;
  std::optional<int> gpu_index = {};  // unset: the CPU
};

using FramePredicate = std::function<bool(int64_t frame_number)>;

/// Detects people and estimates their keypoints. Each model is loaded on first use.
class PoseEstimator {
 public:
  virtual ~PoseEstimator() = default;

  /// Appends the untracked poses of each frame that `should_process` accepts to `pose_file`.
  /// After every frame, calls `should_continue`, which may move frames and poses out of it.
  virtual void process_video(const std::filesystem::path& path, data::PoseFile& pose_file,
                             const ProgressObserver& on_progress,
                             const FramePredicate& should_process,
                             const FramePredicate& should_continue) = 0;

  /// Returns `clip` with its boxes replaced by COCO keypoints estimated from its video.
  virtual data::Clip estimate_clip_keypoints(data::Clip clip) = 0;

  /// Returns model inference time / wall time since the first frame, or nullopt before that frame.
  [[nodiscard]] virtual std::optional<double> get_inference_time_fraction() const = 0;
};

std::unique_ptr<PoseEstimator> make_pose_estimator(const EstimatorConfig& config,
                                                   ExecutionOptions execution_options);

}  // namespace osgar::vision
