#include "run/run_report.h"

#include "osgar/vision/frames.h"
#include "report/run_page.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::run {
namespace {

constexpr int64_t kPreviewWidth = 380;

report::ClipPreview make_clip_preview(const batching::ClipTensors& clip,
                                      models::InputSpec input_spec) {
  const std::vector<float> frame_size = torch_utils::to_vector<float>(clip.frame_size);
  report::ClipPreview preview{{.width = frame_size[0], .height = frame_size[1]}};
  const auto person_count = clip.compute_presence_mask().sum().item<int64_t>();
  for (int64_t n = 0; input_spec.uses_tracks() && n < person_count; ++n) {
    const std::vector<float> coordinates = torch_utils::to_vector<float>(clip.keypoints[0][n]);
    data::Keypoints keypoints(coordinates.size() / 2);
    std::memcpy(static_cast<void*>(keypoints.data()), coordinates.data(),
                std::span(keypoints).size_bytes());
    preview.clip.people.push_back({std::move(keypoints)});
  }
  if (clip.has_videos()) {
    const int64_t height = std::lround(kPreviewWidth * preview.clip.height / preview.clip.width);
    preview.jpeg_bytes =
        vision::encode_jpeg_frame(clip.get_video_ref(0), clip.keypoints.size(2) / 2,
                                  {kPreviewWidth, std::clamp(height, 1L, 2 * kPreviewWidth)});
  }
  return preview;
}

}  // namespace

void write_run_report(const std::filesystem::path& output_directory,
                      const RunDirectory& run_directory, const Config& config,
                      const OpenSetData& data, const report::EvaluationResults& results,
                      const ScoreComparison& comparison) {
  const models::InputSpec input_spec = config.model.get_backbone().input_spec;
  const std::string title =
      fmt::format("{}{} with {}, on {} data", config.get_text("model.name"),
                  input_spec.uses_rgb() ? " (RGB)" : "", config.get_text("method.name"),
                  config.get_text("data.format"));
  const auto make_preview = [&](size_t index) {
    return make_clip_preview(data.test.clips.slice(static_cast<int64_t>(index), 1), input_spec);
  };
  report::make_run_page({title, results, comparison.rows, comparison.skipped_notes,
                         run_directory.get_history_path(), data.shape.layout, make_preview})
      .write_files(output_directory);
}

}  // namespace osgar::run
