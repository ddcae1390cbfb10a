#include "commands.h"
#include "osgar/base/filesystem.h"
#include "pipelines/extract.h"
#include "pipelines/predict.h"
#include "pipelines/render.h"
#include "report/table.h"
#include "torch_utils/allocator.h"

namespace osgar::apps {
namespace {

void print_extract_result(const pipelines::ExtractResult& result) {
  using enum pipelines::ExtractResult::Kind;
  const auto& [kind, output_path, item_count, dataset_format, time_fraction] = result;
  const std::string path = output_path.string();
  if (kind == kVideo) fmt::print("The poses are in {}.\n", path);
  if (kind == kVideoDirectory) fmt::print("The poses of {} videos are in {}.\n", item_count, path);
  if (kind == kManifest) fmt::print("The poses of {} videos are listed in {}.\n", item_count, path);
  if (kind == kDataset) {
    fmt::print("The keypoints of {} clips are in {}, for data.format={}.\n", item_count, path,
               dataset_format);
  }
  if (!time_fraction) return;
  fmt::print("Inference took {:.1f}% of the time after model loading.\n", 100 * *time_fraction);
}

void print_predict_result(const pipelines::PredictResult& result) {
  if (result.windows) {
    const auto& [first_frame, last_frame, options] = *result.windows;
    fmt::print("Frames {} to {}, in windows of {} frames with a stride of {}.\n", first_frame,
               last_frame, options.length, options.stride);
  }
  for (const std::string& note : result.notes) fmt::print("{}\n", note);
  report::Table table{.header = {"predicted", result.windows ? "windows" : "clips"}};
  for (const auto& [class_name, prediction_count] : result.prediction_counts) {
    table.add_row({class_name, fmt::to_string(prediction_count)});
  }
  fmt::print("{}{}", result.windows || !result.notes.empty() ? "\n" : "", table.to_aligned_text());
}

/// Adds the options that `predict` and `render` share.
void add_input_options(CLI::App& command, pipelines::InputOptions& options) {
  command.add_option("run", options.model_path, "Run directory or model.safetensors")->required();
  command.add_option("input", options.input_path,
                     "Video, frame directory, pose estimator output, PYSKL pickle or manifest");
  command.add_option("settings", options.overrides,
                     "Each key=value: device, threads; for poses, data.input_layout, data.tracks, "
                     "data.frame_numbers, data.min_joint_confidence, data.min_person_confidence; "
                     "for video, the settings of extract");
  command.add_option("--frames", options.video_path,
                     "Source video or frame directory of the poses");
  command.add_option("--frame-size", options.frame_size, "Frame size in pixels, such as 1920x1080");
  command.add_option("--fps", options.fps, "Frame rate (default: that of the input, or 30)")
      ->check(CLI::Range(0.01, 1e4));
  const CLI::Range frame_range(1, 1'000'000);
  command
      .add_option("--window", options.window_length,
                  "Window length in frames (default: the median length of the training clips)")
      ->check(frame_range);
  command.add_option("--stride", options.window_stride, "Window stride in frames (default: 0.5 s)")
      ->check(frame_range);
}

}  // namespace

void add_extract_command(CLI::App& app) {
  const auto request = std::make_shared<pipelines::ExtractRequest>();
  CLI::App& command =
      *app.add_subcommand("extract", "Estimate and track poses in video (resumable)");
  command
      .add_option("input", request->input_path,
                  "Video, frame or video directory, manifest, or raw Volleyball or CAD dataset")
      ->required();
  command.add_option(
      "settings", request->overrides,
      "Each key=value, such as pose.name=vitpose, detector.file=yolox.onnx or step=2");
  command.add_option("-o,--out", request->output_path, "Directory, or .json file for one video")
      ->required();
  command.footer("Example: osgar extract match.mp4 --out match.json");
  command.callback([request] {
    torch_utils::install_cpu_allocator();
    const auto result = pipelines::extract_poses(*request, make_progress_bars());
    print_extract_result(result);
  });
}

void add_predict_command(CLI::App& app) {
  const auto request = std::make_shared<pipelines::PredictRequest>();
  CLI::App& command = *app.add_subcommand(
      "predict", "Classify each window of a video or each clip of a list, or reject it as unknown");
  add_input_options(command, request->input_options);
  command.get_option("input")->required();
  command.add_option("-o,--out", request->output_path, "Output .csv or .jsonl file")->required();
  command.footer("Example: osgar predict runs/demo poses/ --frame-size 1920x1080 --out labels.csv");
  command.callback([request] {
    torch_utils::install_cpu_allocator();
    print_predict_result(pipelines::write_predictions(*request, make_progress_bars()));
  });
}

void add_render_command(CLI::App& app) {
  const auto request = std::make_shared<pipelines::RenderRequest>();
  CLI::App& command = *app.add_subcommand("render", "Draw skeletons, subgroups and predictions");
  add_input_options(command, request->input_options);
  command.add_option("--clip", request->clip_id,
                     "Clip ID in a pickle or manifest, or without an input in the run's dataset");
  command.add_option("--frame", request->frame_number,
                     "Frame number for a .png (default: the middle)");
  command.add_option("-o,--out", request->output_path, "Output .mp4 or .png file")->required();
  command.footer("Example: osgar render runs/demo poses/ --frame-size 1920x1080 --out overlay.mp4");
  command.callback([request] {
    pipelines::InputOptions& options = request->input_options;
    // With --clip the input is optional, so input_path may hold the first override.
    if (!request->clip_id.empty() && options.input_path.native().find('=') != std::string::npos &&
        !path_exists(options.input_path)) {
      options.overrides.insert(options.overrides.begin(), std::exchange(options.input_path, {}));
    }
    torch_utils::install_cpu_allocator();
    const auto result = pipelines::render_predictions(*request, make_progress_bars());
    const auto& [notes, clip_id, prediction, frame_numbers] = result;
    for (const std::string& note : notes) fmt::print("{}\n", note);
    if (!clip_id.empty()) fmt::print("{}: {}.\n", clip_id, prediction);
    const std::string path = request->output_path.string();
    if (frame_numbers.size() == 1) fmt::print("Drew frame {} in {}.\n", frame_numbers[0], path);
    if (frame_numbers.size() != 1)
      fmt::print("Drew {} frames in {}.\n", frame_numbers.size(), path);
  });
}

}  // namespace osgar::apps
