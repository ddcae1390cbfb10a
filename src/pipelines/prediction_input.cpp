#include "pipelines/prediction_input.h"

#include <numeric>

#include "base/log.h"
#include "base/strings.h"
#include "config/overrides.h"
#include "data/video_files.h"
#include "osgar/data/readers/pose_output.h"
#include "osgar/data/tracking.h"
#include "osgar/vision/frames.h"

namespace osgar::pipelines {
namespace {

data::PoseOptions read_pose_overrides(ConfigSection settings) {
  ConfigSection data_section = settings.get_section("data");
  return data::read_pose_options(data_section);
}

data::PoseSequence read_poses(const InputOptions& options, const inference::Model& model,
                              const data::PoseOptions& pose_options) {
  const std::optional<data::FrameSize> frame_size = parse_frame_size(options.frame_size);
  if (!options.video_path.empty()) {
    return data::read_video_poses(
        options.input_path, model.shape.layout, frame_size, options.video_path,
        vision::get_frame_source()->probe_video(options.video_path), pose_options);
  }
  if (model.get_input_spec().uses_rgb()) {
    throw_user_error(ErrorCode::kVideoRequired, "{}: not a video, but the model takes RGB input.",
                     options.input_path.string());
  }
  return data::read_pose_output(options.input_path, model.shape.layout, frame_size, pose_options);
}

/// Sets `input.fps` and `input.window_options`. Values in `options` take precedence.
void resolve_windows(PredictionInput& input, const InputOptions& options,
                     std::optional<double> input_fps) {
  input.fps = options.fps.value_or(input_fps.value_or(data::kDefaultFps));
  input.window_options = input.recognizer.windows_at(input.fps, options.window_length);
  input.window_options.stride = options.window_stride.value_or(input.window_options.stride);
}

data::PoseSequence extract_video_poses(PredictionInput& input, const InputOptions& options,
                                       const ProgressObserver& on_progress,
                                       std::optional<int64_t> target_frame) {
  const std::filesystem::path& path = options.input_path;
  if (!options.video_path.empty() || !options.frame_size.empty()) {
    throw_user_error(ErrorCode::kVideoInputOptions,
                     "{}: a video input defines its own frames and frame size.", path.string());
  }
  if (input.settings.find_node("data") != nullptr) {
    throw_file_error(path,
                     "is a video, but the `data` keys apply to pose files. Remove them, and use "
                     "pose.min_confidence or detector.threshold.");
  }
  const data::Layout& layout = input.recognizer.model().shape.layout;
  const models::InputSpec input_spec = input.recognizer.model().get_input_spec();
  data::VideoInfo video;
  if (input_spec.uses_rgb() || target_frame) video = vision::get_frame_source()->probe_video(path);
  if (!input_spec.uses_tracks()) return data::PoseSequence::from_video(layout, path, video);
  ExtractorConfig config = input.config;
  config.estimator.boxes_only |= layout.joints == data::get_named_layout("box").joints;
  PoseExtractor extractor(config, input.runtime_guard.get_device(), on_progress);
  if (!target_frame) return extractor.extract_sequence(layout, path, kAllFrames);

  // The range keeps the windows and fps of the entire video, so that the prediction is the same.
  check_frame_in_range(*target_frame, video.first_frame, video.last_frame);
  resolve_windows(input, options, video.fps);
  const int64_t step = video.frame_stride * config.estimator.frame_step;
  const int64_t radius = input.window_options.length + input.window_options.stride + 2 * step;
  const int64_t period = std::lcm(input.window_options.stride, step);
  const int64_t min_offset = std::max(*target_frame - radius - video.first_frame, 0L);
  const int64_t first_frame = video.first_frame + min_offset / period * period;
  auto sequence = extractor.extract_sequence(layout, path, {first_frame, *target_frame + radius});
  if (sequence.frame_stride == 1) sequence.first_frame = first_frame;  // its image may be missing
  sequence.fps = video.fps;
  return sequence;
}

}  // namespace

std::optional<data::FrameSize> parse_frame_size(const std::string& text) {
  if (text.empty()) return std::nullopt;
  std::vector<float> extents;
  for (const std::string_view field : split_text(text, "xX,")) {
    extents.push_back(parse_number<float>(field).value_or(0));
  }
  const auto is_valid = [](float extent) { return extent > 0 && extent < 1e6; };
  if (extents.size() != 2 || !std::ranges::all_of(extents, is_valid)) {
    throw_user_error(ErrorCode::kFrameSize, "frame size {} is not WIDTHxHEIGHT.", quote_text(text));
  }
  return data::FrameSize{extents[0], extents[1]};
}

void log_warnings(std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) log::warn("{}", warning.message);
}

void add_model_notes(const inference::Model& model, std::vector<std::string>& notes) {
  if (!model.is_synthetic) return;
  notes.emplace_back("The model was trained on synthetic data, and is invalid for real video.");
}

inference::Recognizer load_recognizer(const std::filesystem::path& path, at::Device device) {
  inference::Recognizer recognizer(path, device);
  const bool uses_rgb = recognizer.model().get_input_spec().uses_rgb();
  if (uses_rgb) recognizer.frame_source = vision::get_frame_source();
  return recognizer;
}

void check_frame_in_range(int64_t frame_number, int64_t first_frame, int64_t last_frame) {
  if (frame_number >= first_frame && frame_number <= last_frame) return;
  throw_user_error(ErrorCode::kFrameIndex, "frame {} is outside the range {} to {}.", frame_number,
                   first_frame, last_frame);
}

PredictionInput::PredictionInput(const InputOptions& options, const ProgressObserver& on_progress,
                                 std::optional<int64_t> target_frame)
    : settings(parse_overrides(options.overrides)),
      pose_options(read_pose_overrides(settings)),
      config(read_extractor_config(settings)),
      runtime_guard(config.runtime),
      recognizer(load_recognizer(options.model_path, runtime_guard.get_device())) {
  const inference::Model& model = recognizer.model();
  if (options.fps) std::ignore = recognizer.windows_at(*options.fps);  // validates fps early
  if (data::is_video_source(options.input_path)) {
    sequence = extract_video_poses(*this, options, on_progress, target_frame);
    sequence.video_path = options.input_path;
  } else {
    sequence = read_poses(options, model, pose_options);
  }
  resolve_windows(*this, options, sequence.fps);
  if (!sequence.poses.empty()) data::link_tracks(sequence, fps, pose_options.track_mode);
  log_warnings(sequence.warnings);

  std::vector<std::string>& notes = sequence.notes;
  if (!options.fps && !sequence.fps) {
    notes.push_back(fmt::format("The input has no frame rate; assuming {} fps.", fps));
  }
  if (!options.window_length && !model.clip_seconds) {
    notes.emplace_back(
        model.clip_frame_count
            ? "The window has the training clips' median frame count. Their frame rate is unknown; "
              "if the input's differs, scale the window length."
            : "The training clips' duration is unknown; set the window length to match.");
  }
  if (sequence.last_frame - sequence.first_frame + 1 < window_options.length) {
    notes.push_back(
        fmt::format("Resampled the input to one {}-frame window.", window_options.length));
  }
  add_model_notes(model, notes);
}

}  // namespace osgar::pipelines
