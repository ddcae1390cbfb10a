#include "base/file_io.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/output_guard.h"
#include "data/readers/composer_writer.h"
#include "osgar/base/error.h"
#include "osgar/data/formats.h"
#include "osgar/vision/frames.h"
#include "pipelines/pose_extractor.h"

namespace osgar::pipelines {
namespace {

namespace fs = std::filesystem;

/// Copies each annotations.txt to `output_root`/videos, unless the dataset is already there.
void copy_annotations(const data::Dataset& dataset, bool is_volleyball,
                      const fs::path& output_root) {
  std::map<std::string, fs::path> directories;
  for (const data::Clip& clip : dataset.clips) {
    const fs::path& path = clip.video_ref.path;
    directories[clip.video_name] = is_volleyball ? path.parent_path() : path;
  }
  for (const auto& [video_name, directory] : directories) {
    const bool is_nested = is_volleyball && fs::exists(output_root / "videos");
    if (fs::equivalent(directory.parent_path(), is_nested ? output_root / "videos" : output_root))
      continue;
    const std::string annotations = read_file(directory / "annotations.txt");
    const fs::path destination_path = output_root / "videos" / video_name / "annotations.txt";
    check_output_path(destination_path, OutputKind::kAnnotations, annotations);
    write_file(destination_path, annotations);
  }
}

}  // namespace

int64_t extract_dataset(PoseExtractor& extractor, const std::string& format, const fs::path& root,
                        int64_t frame_count, const fs::path& output_directory) {
  if (extractor.config.estimator.boxes_only) {
    throw_user_error("pose.name=none, but {} already has boxes. Set a pose model.", root.string());
  }
  ConfigNode settings;
  settings.set("format", ConfigNode::make_scalar(format));
  settings.set("path", ConfigNode::make_scalar(fs::absolute(root)));
  ConfigSection section(settings);
  const data::Dataset dataset =
      data::configure_reader(section)({.frame_count = frame_count,
                                       .modality = data::InputModality::kFramesAndBoxes,
                                       .frame_source = vision::get_frame_source().get()});
  for (const std::string& note : dataset.notes) log::info("{}", note);
  const uint64_t fingerprint = extractor.compute_fingerprint(/*uses_detector=*/false);
  const uint64_t hash = hash_combine(hash_combine(fingerprint, format), frame_count);
  const std::string record = fmt::format("osgar extract, with models and settings {:016x}\n", hash);
  const DirectoryLock lock(output_directory);
  check_output_path(output_directory, OutputKind::kExtractedDataset, record);
  write_file(output_directory / outputs::kExtractionRecordFile, record);
  copy_annotations(dataset, format == "volleyball", output_directory);

  const auto is_complete = [&](const data::Clip& clip) {
    return fs::exists(data::get_composer_clip_path(output_directory, clip));
  };
  int64_t completed_count = std::ranges::count_if(dataset.clips, is_complete);
  for (const data::Clip& clip : dataset.clips) {
    if (is_complete(clip)) continue;
    const data::Clip pose_clip = extractor.get_estimator().estimate_clip_keypoints(clip);
    data::write_composer_clip(output_directory, pose_clip, dataset.max_person_count.value_or(0));
    extractor.on_progress("clips", ++completed_count, std::ssize(dataset.clips));
  }
  data::write_composer_actions(output_directory, dataset);
  return completed_count;
}

}  // namespace osgar::pipelines
