#pragma once

#include "osgar/data/pose/pose_sequence.h"
#include "osgar/inference/model.h"

namespace osgar::inference {

/// The prediction for one window of a video. If it has no people, only the frame numbers are set.
struct WindowPrediction {
  int64_t first_frame = 0;
  int64_t last_frame = 0;
  int64_t person_count = 0;        // the number of people visible in the window
  std::vector<int64_t> track_ids;  // the people passed to the model, from left to right
  std::vector<int64_t> subgroups;  // parallel to `track_ids`; empty if the model forms none
  std::string top_class;           // the most probable known class
  double confidence = 0;           // the probability of `top_class`
  double score = 0;                // the OOD score; a larger value indicates an unknown class
  bool is_rejected = false;
  std::map<std::string, std::vector<float>> evidence;  // each [C], by scale; may be empty

  [[nodiscard]] bool has_prediction() const { return !top_class.empty(); }
  /// Returns `top_class`, or "unknown" if the window is rejected.
  [[nodiscard]] std::string predicted() const { return is_rejected ? "unknown" : top_class; }
};

/// The sliding window, in frames of the input video.
struct WindowOptions {
  int64_t length = 0;
  int64_t stride = 0;
};

/// Runs a trained model in a host program, and leaves the host's LibTorch settings and generator
/// state unchanged. It is not thread-safe.
class Recognizer {
 public:
  /// Loads the model at `path`, which is a model file or a run directory.
  explicit Recognizer(const std::filesystem::path& path, at::Device device = at::kCPU)
      : model_(load_model(path, device)) {}

  [[nodiscard]] const Model& model() const { return model_; }

  /// Returns the window options for a video at `fps`. `length` defaults to the median length of
  /// the training clips, or to the model's frame count if the model stores no length. The stride is
  /// half a second, at most `length`.
  [[nodiscard]] WindowOptions windows_at(double fps, std::optional<int64_t> length = {}) const;

  /// Calls `on_prediction` for each window in order. The last window ends at the last frame, and a
  /// shorter video yields one window. `sequence` must have the model's layout and linked tracks.
  void scan(const data::PoseSequence& sequence, WindowOptions options,
            const std::function<void(const WindowPrediction&)>& on_prediction) const;

  /// Returns the prediction, with frame numbers of 0. `window` must have the model's frame count.
  [[nodiscard]] WindowPrediction predict_window(data::Window window) const;
  /// Returns the result of predict_window() for each of `windows`, computed in batches.
  [[nodiscard]] std::vector<WindowPrediction> predict_windows(
      std::vector<data::Window> windows) const;

  /// An RGB model requires a frame source (see vision::get_frame_source) and a video per window.
  std::shared_ptr<const data::FrameSource> frame_source;

 private:
  void predict_batch(std::span<data::Window> windows,
                     std::span<WindowPrediction> predictions) const;

  Model model_;
};

}  // namespace osgar::inference
