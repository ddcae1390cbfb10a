#include "pipelines/extract.h"

#include "config/overrides.h"
#include "data/readers/cad_annotations.h"
#include "data/readers/volleyball_frames.h"
#include "data/video_files.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "pipelines/pose_extractor.h"

namespace osgar::pipelines {
namespace {

namespace fs = std::filesystem;
using enum ExtractResult::Kind;

ExtractResult dispatch_input(PoseExtractor& extractor, const fs::path& input_path,
                             fs::path output_path, int64_t volleyball_frame_count) {
  const bool is_table = has_extension(input_path, {".csv", ".tsv", ".txt", ".xlsx", ".ods"});
  const bool is_video = fs::is_directory(input_path) ? data::has_frames(input_path) : !is_table;
  const bool is_json = has_extension(output_path, {".json"});
  if (has_extension(output_path, {".csv", ".pkl", ".mp4"}) || (is_json && !is_video)) {
    throw_user_error(ErrorCode::kOutputPath, "{}: the output must be a directory{}.",
                     output_path.string(), is_video ? " or a .json file" : "");
  }
  if (is_video) {
    if (!is_json) output_path /= fs::canonical(input_path).filename().string() + ".json";
    extract_videos(extractor, {{output_path, {input_path, {kAllFrames}}}});
    return {kVideo, output_path, 1};
  }
  if (!fs::is_directory(input_path)) {
    return {kManifest, output_path / kManifestFile,
            extract_manifest(extractor, input_path, output_path)};
  }
  const bool is_cad = !search_directories(input_path, data::is_cad_directory).empty();
  if (is_cad || !search_directories(input_path, data::is_volleyball_directory).empty()) {
    const std::string format = is_cad ? "cad" : "volleyball";
    const int64_t frame_count = is_cad ? data::kCadClipFrameCount : volleyball_frame_count;
    return {kDataset, output_path,
            extract_dataset(extractor, format, input_path, frame_count, output_path), format};
  }
  ExtractionJobs jobs;
  for (const fs::path& path : list_directory(input_path)) {
    if (!data::has_frames(path)) continue;
    jobs[output_path / (path.filename() += ".json")] = {path, {kAllFrames}};
  }
  if (jobs.empty()) {
    throw_file_error(input_path,
                     "no frames, videos, or Volleyball or CAD dataset found. Check the path.");
  }
  extract_videos(extractor, jobs);
  return {kVideoDirectory, output_path, std::ssize(jobs)};
}

}  // namespace

ExtractResult extract_poses(const ExtractRequest& request, const ProgressObserver& on_progress) {
  ConfigSection settings(parse_overrides(request.overrides));
  int64_t volleyball_frame_count = 10;
  settings.read("frames", volleyball_frame_count, make_closed_range(1, 20));
  const ExtractorConfig config = read_extractor_config(settings);
  const run::RuntimeGuard runtime_guard(config.runtime);
  require_path("the input", request.input_path,
               "a video, a directory of frames, a manifest, or the Volleyball or CAD dataset");
  PoseExtractor extractor(config, runtime_guard.get_device(), on_progress);
  ExtractResult result =
      dispatch_input(extractor, request.input_path, request.output_path, volleyball_frame_count);
  result.inference_time_fraction = extractor.get_estimator().get_inference_time_fraction();
  return result;
}

}  // namespace osgar::pipelines
