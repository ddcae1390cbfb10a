#include "osgar/inference/recognizer.h"

#include <numeric>

#include "base/strings.h"
#include "data/person_selection.h"
#include "inference/ensemble.h"
#include "osgar/base/error.h"
#include "osgar/data/boxes.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::inference {
namespace {

std::string describe_window(const data::Clip& clip, const WindowPrediction& prediction) {
  if (!clip.id.empty()) return "clip " + quote_text(clip.id);
  return fmt::format("frames {} to {}", prediction.first_frame, prediction.last_frame);
}

}  // namespace

void Recognizer::predict_batch(std::span<data::Window> windows,
                               std::span<WindowPrediction> predictions) const {
  const models::InputSpec input_spec = model_.get_input_spec();
  const models::InputShape& shape = model_.shape;
  data::Dataset batch{.layout = shape.layout, .frame_count = shape.frame_count};
  const auto has_model_shape = [&](const data::Track& person) {
    return std::ssize(person.keypoints) == batch.frame_count * batch.layout.size();
  };
  std::vector<WindowPrediction*> batch_predictions;  // parallel to batch.clips
  for (size_t i = 0; auto& [clip, track_ids] : windows) {
    WindowPrediction& prediction = predictions[i++];
    const bool has_video = !clip.video_ref.path.empty() || !clip.video_ref.synthetic_tracks.empty();
    if (input_spec.uses_rgb() && !(frame_source && has_video))
      throw std::invalid_argument("an RGB model requires Recognizer::frame_source and a video_ref");
    if (!input_spec.uses_tracks()) {
      data::set_full_frame_box(clip);
    } else if (track_ids.size() != clip.people.size() ||
               !std::ranges::all_of(clip.people, has_model_shape)) {
      throw std::invalid_argument(fmt::format(
          "a window requires {} track IDs (has {}), and {} frames x {} joints per person",
          clip.people.size(), track_ids.size(), shape.frame_count, shape.layout.size()));
    } else {
      prediction.person_count = std::ssize(track_ids);
      for (const size_t person_index : data::select_people(clip, shape.max_person_count))
        prediction.track_ids.push_back(track_ids[person_index]);
    }
    if (clip.people.empty()) continue;
    batch.clips.emplace_back(std::move(clip)).label = 0;
    batch_predictions.push_back(&prediction);
  }
  if (batch_predictions.empty()) return;
  std::vector<size_t> clip_indices(batch_predictions.size());
  std::iota(clip_indices.begin(), clip_indices.end(), 0);
  constexpr int kNoLabel[] = {-1};
  const batching::ClipTensors clips = batching::make_clip_tensors(
      batch, clip_indices, kNoLabel, shape.max_person_count, frame_source, shape.image_size);
  const EnsembleOutputs results = run_ensemble(model_, clips);
  const openset::NetworkOutputs outputs = average_outputs(results);
  for (int64_t b = 0; const auto& clip_prediction : predict_clips(model_, results, outputs)) {
    WindowPrediction& prediction = *batch_predictions[b];
    if (!std::isfinite(clip_prediction.score + clip_prediction.confidence)) {
      throw_user_error("{}: the score is not finite. Check the keypoints.",
                       describe_window(batch.clips[b], prediction));
    }
    prediction.top_class = model_.class_names[clip_prediction.top_class];
    prediction.confidence = clip_prediction.confidence;
    prediction.score = clip_prediction.score;
    prediction.is_rejected = clip_prediction.is_rejected;
    for (const auto& [scale_name, evidence] : outputs.evidence)
      prediction.evidence[scale_name] = torch_utils::to_vector<float>(evidence[b]);
    if (outputs.subgroup_indices.defined()) {
      prediction.subgroups = torch_utils::to_vector<int64_t>(outputs.subgroup_indices[b]);
      prediction.subgroups.resize(prediction.track_ids.size());
    }
    ++b;
  }
}

WindowPrediction Recognizer::predict_window(data::Window window) const {
  WindowPrediction prediction;
  predict_batch({&window, 1}, {&prediction, 1});
  return prediction;
}

std::vector<WindowPrediction> Recognizer::predict_windows(std::vector<data::Window> windows) const {
  std::vector<WindowPrediction> predictions(windows.size());
  predict_batch(windows, predictions);
  return predictions;
}

WindowOptions Recognizer::windows_at(double fps, std::optional<int64_t> length) const {
  if (!std::isfinite(fps) || fps <= 0)
    throw_user_error("fps is {}; expected a positive number.", fps);
  const int64_t training_length = model_.clip_seconds
                                      ? std::lround(*model_.clip_seconds * fps)
                                      : model_.clip_frame_count.value_or(model_.shape.frame_count);
  const int64_t frame_count = std::max(length.value_or(training_length), 1L);
  return {frame_count, std::clamp(std::lround(fps / 2), 1L, frame_count)};
}

void Recognizer::scan(const data::PoseSequence& sequence, WindowOptions options,
                      const std::function<void(const WindowPrediction&)>& on_prediction) const {
  if (sequence.layout.joints != model_.shape.layout.joints || options.length < 1 ||
      options.stride < 1) {
    throw std::invalid_argument(
        fmt::format("scan requires the model's layout, and length ({}) and stride ({}) >= 1",
                    options.length, options.stride));
  }
  constexpr size_t kBatchSize = 128;  // windows per batch, to bound the memory
  const int64_t length = std::min(options.length, sequence.last_frame - sequence.first_frame + 1);
  const int64_t last_start = sequence.last_frame - length + 1;
  std::vector<data::Window> windows;
  std::vector<WindowPrediction> predictions;
  for (int64_t start = sequence.first_frame;;
       start = std::min(start + options.stride, last_start)) {
    const int64_t end = start + length - 1;
    windows.push_back(data::extract_window(sequence, start, end, model_.shape.frame_count));
    predictions.push_back({start, end});
    if (predictions.size() < kBatchSize && start < last_start) continue;
    predict_batch(windows, predictions);
    std::ranges::for_each(predictions, on_prediction);
    if (start == last_start) return;
    predictions.clear();
    windows.clear();
  }
}

}  // namespace osgar::inference
