#include "pipelines/render.h"

#include <ATen/ATen.h>

#include "base/output_guard.h"
#include "base/strings.h"
#include "config/overrides.h"
#include "ops/kmeans.h"
#include "osgar/base/error.h"
#include "osgar/base/filesystem.h"
#include "osgar/data/boxes.h"
#include "osgar/vision/frames.h"
#include "pipelines/clip_input.h"
#include "run/data.h"
#include "run/reevaluation.h"
#include "torch_utils/tensor_conversion.h"
#include "vision/renderer.h"

namespace osgar::pipelines {
namespace {

using inference::WindowPrediction;

constexpr double kFallbackFps = 5;  // for a clip of unknown duration

/// Returns a cluster index (0 or 1) for each of `track_ids`, by k-means on the box centers.
std::vector<int64_t> cluster_tracks(const data::Window& window,
                                    std::span<const int64_t> track_ids) {
  std::vector<float> centers;
  for (const int64_t track_id : track_ids) {
    const size_t person_index =
        std::ranges::find(window.track_ids, track_id) - window.track_ids.begin();
    const data::Box box = data::compute_bounding_box(window.clip.people[person_index].keypoints);
    centers.insert(centers.end(), {(box.left + box.right) / 2, (box.top + box.bottom) / 2});
  }
  const at::Tensor mask = at::ones({1, std::ssize(track_ids)}, at::kBool);
  return torch_utils::to_vector<int64_t>(
      ops::kmeans(at::tensor(centers).view({1, -1, 2}), mask, 2));
}

/// Returns `name`, followed by its 1-based index in `class_names` if the ASCII font cannot draw it.
std::string format_class_name(const std::string& name, std::span<const std::string> class_names) {
  if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; })) return name;
  return fmt::format("{} (class {})", name, find_name(class_names, name).value_or(0) + 1);
}

struct WindowAnnotation {
  int64_t center_frame = 0;
  vision::FrameOverlay overlay = {.label = "no people"};  // without skeletons
  std::map<int64_t, int64_t> color_indices = {};          // by track ID
  bool is_grouped_by_position = false;

  WindowAnnotation(const WindowPrediction& prediction, const data::Window& window,
                   std::span<const std::string> class_names)
      : center_frame((prediction.first_frame + prediction.last_frame) / 2) {
    if (!prediction.has_prediction()) return;
    const std::string name = format_class_name(prediction.top_class, class_names);
    overlay.label = prediction.is_rejected ? "unknown" : name;
    overlay.score = prediction.score;
    overlay.is_rejected = prediction.is_rejected;
    if (prediction.is_rejected) overlay.detail = "nearest known class: " + name + ", ";
    overlay.detail += fmt::format("confidence {:.0f}%", 100 * prediction.confidence);
    const std::vector<int64_t>& track_ids = prediction.track_ids;
    if (prediction.person_count > std::ssize(track_ids)) {
      overlay.detail += fmt::format("; {} of {} people", track_ids.size(), prediction.person_count);
    }
    if (track_ids.empty()) return;
    is_grouped_by_position = prediction.subgroups.empty();
    const std::vector<int64_t> subgroups =
        is_grouped_by_position ? cluster_tracks(window, track_ids) : prediction.subgroups;
    // Subgroups are renumbered from left to right, so that colors are stable across windows.
    std::map<int64_t, int64_t> subgroup_colors;
    for (size_t i = 0; i < subgroups.size(); ++i) {
      color_indices[track_ids[i]] =
          subgroup_colors.try_emplace(subgroups[i], std::ssize(subgroup_colors)).first->second;
    }
  }

  [[nodiscard]] int64_t get_color_index(int64_t track_id) const {
    return color_indices.contains(track_id) ? color_indices.at(track_id) : -1;
  }
};

const WindowAnnotation& find_annotation(std::span<const WindowAnnotation> annotations,
                                        int64_t frame_number) {
  const auto next = std::ranges::lower_bound(annotations.begin(), annotations.end() - 1,
                                             frame_number, {}, &WindowAnnotation::center_frame);
  if (next == annotations.begin()) return *next;
  return 2 * frame_number <= next[-1].center_frame + next->center_frame ? next[-1] : *next;
}

vision::RenderSpec make_render_spec(const inference::Model& model,
                                    std::span<const WindowAnnotation> annotations) {
  vision::RenderSpec spec{.layout = model.shape.layout, .threshold = model.threshold};
  spec.gauge_range = std::max(std::abs(model.threshold), 1e-30);
  for (const WindowAnnotation& annotation : annotations) {
    const double score = annotation.overlay.score.value_or(model.threshold);
    spec.gauge_range = std::max(spec.gauge_range, std::abs(score - model.threshold));
  }
  if (model.is_synthetic) spec.note = "Trained on synthetic data. ";
  if (!model.get_input_spec().uses_tracks()) return spec;
  spec.note += std::ranges::any_of(annotations, &WindowAnnotation::is_grouped_by_position)
                   ? "Colored by position: this model forms no subgroups."
                   : "Colored by subgroup.";
  return spec;
}

/// Writes the video, or one frame of it for .png output. Returns the rendered frame numbers.
std::vector<int64_t> write_rendering(const vision::RenderSpec& spec, const RenderRequest& request,
                                     const ProgressObserver& on_progress) {
  check_output_path(request.output_path, OutputKind::kRendering);  // rechecked after inference
  const std::vector<int64_t>& frame_numbers = spec.video_ref.frame_numbers;
  if (has_extension(request.output_path, {".mp4"})) {
    vision::render_video(spec, request.output_path, on_progress);
    return frame_numbers;
  }
  const auto frame_number = request.frame_number.value_or(frame_numbers[frame_numbers.size() / 2]);
  check_frame_in_range(frame_number, frame_numbers.front(), frame_numbers.back());
  const auto index = std::ranges::lower_bound(frame_numbers, frame_number) - frame_numbers.begin();
  vision::render_image(spec, index, request.output_path);
  return {frame_numbers[index]};
}

RenderResult render_input(const RenderRequest& request, const ProgressObserver& on_progress) {
  const PredictionInput input(request.input_options, on_progress, request.frame_number);
  const data::PoseSequence& sequence = input.sequence;
  const inference::Model& model = input.recognizer.model();
  std::vector<WindowAnnotation> annotations;
  input.recognizer.scan(sequence, input.window_options, [&](const WindowPrediction& prediction) {
    const data::Window window = data::extract_window(
        sequence, prediction.first_frame, prediction.last_frame, model.shape.frame_count);
    annotations.emplace_back(prediction, window, model.class_names);
  });
  vision::RenderSpec spec = make_render_spec(model, annotations);
  spec.frame_size = sequence.size;
  spec.fps = input.fps / static_cast<double>(sequence.frame_stride);
  spec.video_ref = {.path = sequence.video_path, .frame_numbers = sequence.processed_frames};
  for (int64_t t = sequence.first_frame;
       sequence.processed_frames.empty() && t <= sequence.last_frame; t += sequence.frame_stride) {
    spec.video_ref.frame_numbers.push_back(t);
  }
  spec.get_overlay = [&](int64_t index) {
    const int64_t frame_number = spec.video_ref.frame_numbers[index];
    const WindowAnnotation& annotation = find_annotation(annotations, frame_number);
    vision::FrameOverlay overlay = annotation.overlay;
    for (const data::Pose& pose : sequence.get_frame_poses(frame_number)) {
      overlay.skeletons.push_back({pose.keypoints, annotation.get_color_index(pose.track_id)});
    }
    return overlay;
  };
  return {.notes = sequence.notes, .frame_numbers = write_rendering(spec, request, on_progress)};
}

/// `clip_id` may have the apostrophe that CSV output puts before an ID that resembles a formula.
const data::Clip& find_clip(const data::Dataset& dataset, std::string_view clip_id,
                            std::string_view source_name) {
  for (const std::string_view id : {clip_id, clip_id.substr(clip_id.starts_with('\'') ? 1 : 0)}) {
    const auto clip = std::ranges::find(dataset.clips, id, &data::Clip::id);
    if (clip != dataset.clips.end()) return *clip;
  }
  throw_user_error(ErrorCode::kUnknownClip, "clip {} is not in {}, whose IDs are like {}.",
                   quote_text(clip_id), source_name, quote_text(dataset.clips.back().id));
}

/// Adds the true `label` to `overlay`, and marks a prediction that contradicts it.
void add_label(vision::FrameOverlay& overlay, const std::string& label,
               const WindowPrediction& prediction, std::span<const std::string> class_names) {
  const std::optional<int> label_index = find_name(class_names, label);
  overlay.is_incorrect =
      label_index ? prediction.is_rejected || prediction.top_class != class_names[*label_index]
                  : !prediction.is_rejected;
  overlay.detail += fmt::format("; {}labeled {}{}", overlay.is_incorrect ? "incorrect: " : "",
                                label, label_index ? "" : " (unknown)");
}

/// Moves the origin of `clip` to the corner of its padded bounding box. Returns the box's size.
data::FrameSize crop_to_people(data::Clip& clip) {
  const data::Box box = data::compute_padded_box(clip);
  for (data::Track& person : clip.people) {
    for (data::Point2f& point : person.keypoints) point = {point.x - box.left, point.y - box.top};
  }
  return {box.get_width(), box.get_height()};
}

RenderResult render_clip(const RenderRequest& request, const inference::Recognizer& recognizer,
                         const data::Clip& source_clip, const std::optional<std::string>& label,
                         const ProgressObserver& on_progress) {
  const inference::Model& model = recognizer.model();
  data::Window window = make_clip_window(source_clip);
  data::Clip& clip = window.clip;
  const WindowPrediction prediction = recognizer.predict_window(window);
  WindowAnnotation annotation(prediction, window, model.class_names);
  if (label) add_label(annotation.overlay, *label, prediction, model.class_names);

  vision::RenderSpec spec = make_render_spec(model, {&annotation, 1});
  const auto frame_count = static_cast<double>(model.shape.frame_count);
  spec.fps = request.input_options.fps.value_or(
      model.clip_seconds ? frame_count / *model.clip_seconds : kFallbackFps);
  spec.video_ref = clip.video_ref;
  if (!std::filesystem::exists(spec.video_ref.path)) spec.video_ref.path.clear();
  for (int64_t t = std::ssize(spec.video_ref.frame_numbers); t < model.shape.frame_count; ++t) {
    spec.video_ref.frame_numbers.push_back(t);
  }
  const bool has_video = !spec.video_ref.path.empty() || !spec.video_ref.synthetic_tracks.empty();
  spec.frame_size = has_video ? data::FrameSize{clip.width, clip.height} : crop_to_people(clip);
  spec.get_overlay = [&](int64_t frame_index) {
    vision::FrameOverlay overlay = annotation.overlay;
    for (int64_t n = 0; n < std::ssize(clip.people) && !annotation.color_indices.empty(); ++n) {
      const data::TrackView track(clip.people[n].keypoints, model.shape.layout.size());
      overlay.skeletons.push_back({track[frame_index], annotation.get_color_index(n)});
    }
    return overlay;
  };
  return {.clip_id = clip.id,
          .clip_prediction = annotation.overlay.label,
          .frame_numbers = write_rendering(spec, request, on_progress)};
}

RenderResult render_dataset_clip(const RenderRequest& request,
                                 const ProgressObserver& on_progress) {
  const InputOptions& options = request.input_options;
  if (options.window_length || options.window_stride || !options.video_path.empty() ||
      !options.frame_size.empty() || parse_overrides(options.overrides).find("score") != nullptr) {
    throw_user_error(ErrorCode::kClipOptions,
                     "a clip ID excludes window, video, frame size and score options.");
  }
  const auto config =
      run::read_eval_config(run::RunDirectory(options.model_path), options.overrides);
  const run::RuntimeGuard runtime_guard(config.runtime);
  const auto recognizer = load_recognizer(options.model_path, runtime_guard.get_device());
  const data::Dataset dataset = run::read_dataset(config);
  run::check_model_compatibility(recognizer.model(), dataset);
  const data::Clip& clip = find_clip(dataset, request.clip_id, "the run's dataset");
  return render_clip(request, recognizer, clip, dataset.classes[clip.label], on_progress);
}

RenderResult render_listed_clip(const RenderRequest& request, const std::string& format,
                                const ProgressObserver& on_progress) {
  const ClipInput input(request.input_options, format);
  const std::string path = request.input_options.input_path;
  const std::vector<data::Clip>& clips = input.dataset.clips;
  if (request.clip_id.empty() && clips.size() > 1) {
    throw_user_error(ErrorCode::kMissingClipId, "{}: has {} clips, such as {}.", path, clips.size(),
                     quote_text(clips.front().id));
  }
  const data::Clip& clip =
      request.clip_id.empty() ? clips.front() : find_clip(input.dataset, request.clip_id, path);
  RenderResult result = render_clip(request, input.recognizer, clip, std::nullopt, on_progress);
  result.notes = input.dataset.notes;
  return result;
}

}  // namespace

RenderResult render_predictions(const RenderRequest& request, const ProgressObserver& on_progress) {
  std::ignore = vision::get_frame_source();  // throws early in a build without OpenCV
  const std::string path = request.output_path;
  if (!has_extension(path, {".mp4", ".png"})) {
    throw_user_error(ErrorCode::kOutputPath, "{}: the output must end in .mp4 or .png.", path);
  }
  check_output_path(path, OutputKind::kRendering);
  if (request.frame_number && !has_extension(path, {".png"})) {
    throw_user_error(ErrorCode::kFrameRequiresImage, "{}: a single frame requires PNG output.",
                     path);
  }
  const InputOptions& options = request.input_options;
  const std::optional<std::string> clip_format = detect_clip_format(options.input_path);
  if (!clip_format && request.clip_id.empty() == options.input_path.empty()) {
    throw_user_error(ErrorCode::kMissingRenderInput, "expected either an input path or a clip ID.");
  }
  std::error_code ignored_error;
  for (const std::filesystem::path& source_path : {options.input_path, options.video_path}) {
    if (!std::filesystem::equivalent(source_path, path, ignored_error)) continue;
    throw_user_error(ErrorCode::kOutputPath, "{}: is also an input path.", source_path.string());
  }
  if (clip_format) return render_listed_clip(request, *clip_format, on_progress);
  if (request.clip_id.empty()) return render_input(request, on_progress);
  return render_dataset_clip(request, on_progress);
}

}  // namespace osgar::pipelines
