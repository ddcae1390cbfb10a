#include "pipelines/pose_extractor.h"

#include <ATen/Parallel.h>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/strings.h"
#include "io/hf_hub.h"
#include "osgar/data/readers/pose_output.h"

namespace osgar::pipelines {

ExtractorConfig read_extractor_config(ConfigSection settings) {
  ExtractorConfig config{run::read_runtime_config(settings),
                         vision::read_estimator_config(settings), settings.get_resolved_node()};
  settings.check_no_unread_keys();
  return config;
}

PoseExtractor::PoseExtractor(ExtractorConfig extractor_config, c10::Device device,
                             ProgressObserver observer)
    : config(std::move(extractor_config)), on_progress(std::move(observer)) {
  const auto gpu_index = device.is_cuda() ? std::optional<int>(device.index()) : std::nullopt;
  estimator_ = vision::make_pose_estimator(config.estimator, {at::get_num_threads(), gpu_index});
}

uint64_t PoseExtractor::compute_fingerprint(bool uses_detector) {
  uint64_t hash = config.estimator.frame_step;
  for (const auto& [key, value] : config.resolved_settings.flatten()) {
    if (!key.starts_with("pose.") && !(uses_detector && key.starts_with("detector."))) continue;
    const bool is_file = key.ends_with(".file") && value != "none";
    if (is_file && !file_hashes_.contains(key)) {
      file_hashes_[key] = hash_file(io::fetch_model(config.resolved_settings.find(key)->text, key));
    }
    hash = hash_combine(hash, is_file ? file_hashes_[key] : hash_combine(0, value));
  }
  return hash;
}

data::PoseSequence PoseExtractor::extract_sequence(const data::Layout& layout,
                                                   const std::filesystem::path& video_path,
                                                   FrameRange range) {
  for (const std::string& joint_name : layout.joints) {
    if (find_name(config.estimator.get_layout().joints, joint_name)) continue;
    throw_file_error(video_path,
                     "the model requires joint {}, which pose estimation does not produce. Provide "
                     "pose output in the model's layout.",
                     joint_name);
  }
  data::PoseFile pose_file;
  estimator_->process_video(
      video_path, pose_file, on_progress,
      [&](int64_t frame_number) { return frame_number >= range.first; },
      [&](int64_t frame_number) { return frame_number < range.second; });
  return data::build_pose_sequence(std::move(pose_file), video_path, layout);
}

}  // namespace osgar::pipelines
