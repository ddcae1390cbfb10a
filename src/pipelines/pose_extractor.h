#pragma once

#include "run/runtime.h"
#include "vision/pose_estimator.h"

namespace osgar::pipelines {

using FrameRange = std::pair<int64_t, int64_t>;  // first and last frame, inclusive
constexpr FrameRange kAllFrames = {0, INT64_MAX};
constexpr std::string_view kManifestFile = "manifest.csv";

struct ExtractorConfig {
  run::RuntimeConfig runtime;
  vision::EstimatorConfig estimator;
  ConfigNode resolved_settings;
};

/// Reads the runtime and estimator keys. Throws UserError if any other key is still unread.
ExtractorConfig read_extractor_config(ConfigSection settings);

/// Owns a vision::PoseEstimator and identifies its output. Construction loads no model.
class PoseExtractor {
 public:
  PoseExtractor(ExtractorConfig extractor_config, c10::Device device, ProgressObserver observer);

  vision::PoseEstimator& get_estimator() { return *estimator_; }

  /// Returns a hash of the settings and the model weights, independent of the model paths.
  uint64_t compute_fingerprint(bool uses_detector);

  data::PoseSequence extract_sequence(const data::Layout& layout,
                                      const std::filesystem::path& video_path, FrameRange range);

  const ExtractorConfig config;
  const ProgressObserver on_progress;

 private:
  std::map<std::string, uint64_t> file_hashes_;  // by config key
  std::unique_ptr<vision::PoseEstimator> estimator_;
};

struct ExtractionJob {
  std::filesystem::path video_path;
  std::vector<FrameRange> ranges = {};
};
using ExtractionJobs = std::map<std::filesystem::path, ExtractionJob>;  // by output JSON path

/// Writes the tracked poses of each job, resuming from checkpoints. If a video fails, the others
/// are still processed, and UserError is thrown afterward.
void extract_videos(PoseExtractor& extractor, const ExtractionJobs& jobs);

/// Extracts the rows that have no pose file, and writes kManifestFile. Returns the video count.
int64_t extract_manifest(PoseExtractor& extractor, const std::filesystem::path& manifest_path,
                         const std::filesystem::path& output_directory);

/// Estimates keypoints in the annotated boxes of the dataset at `root`, and writes them in the
/// directory layout of COMPOSER's release. Returns the clip count.
int64_t extract_dataset(PoseExtractor& extractor, const std::string& format,
                        const std::filesystem::path& root, int64_t frame_count,
                        const std::filesystem::path& output_directory);

}  // namespace osgar::pipelines
