#pragma once

#include "osgar/openset/network.h"

namespace osgar::openset {

struct InferenceResult {
  Network network;
  batching::ClipTensors clips;
  NetworkOutputs outputs;
  ProgressObserver on_progress = {};  // for a score that requires a forward pass
  at::Tensor clip_indices = at::arange(clips.labels.size(0));  // the clip of each output row

  /// Returns the rows at `indices`, which are int64. The clips are shared, not copied.
  [[nodiscard]] InferenceResult select(const at::Tensor& indices) const {
    return {network, clips, outputs.select(indices), on_progress, clip_indices.index({indices})};
  }
  /// Returns the label of each output row, [B] int64 on the CPU.
  [[nodiscard]] at::Tensor get_labels() const { return clips.labels.cpu().index({clip_indices}); }
};

/// A post-hoc OOD score of a trained network.
class Score {
 public:
  virtual ~Score() = default;

  /// Throws UserError if this score is incompatible with the network, which may be untrained.
  virtual void validate_network(const Network& /*network*/,
                                const batching::ClipTensors& /*clips*/) const {}

  /// Fits `state` to the training clips of `result`. Returns the scores for threshold calibration:
  /// one per clip, or those of a uniform sample if scoring is expensive.
  /// video_ids: [B] int64, for a score that must hold out a clip's video when scoring that clip
  virtual at::Tensor fit_and_score(const InferenceResult& result, const at::Tensor& /*video_ids*/) {
    return compute_scores(result);
  }

  /// Fits `state` without returning scores, which an override may do much faster.
  virtual void fit(const InferenceResult& result, const at::Tensor& video_ids) {
    fit_and_score(result, video_ids);
  }

  /// Returns the OOD scores, [B] float64. A larger value indicates an unknown class.
  /// Throws UserError if `state` is corrupt.
  [[nodiscard]] virtual at::Tensor compute_scores(const InferenceResult& result) const = 0;

  StateDict state;  // saved with the model
};

using ScoreSpec = std::function<std::shared_ptr<Score>()>;

struct ScoreType {
  std::string_view name;
  std::string_view description;
  ScoreSpec (*configure)(ConfigSection& section, const BackboneSpec& backbone);
  bool requires_forward_pass = false;  // reads the clips again, so the training report omits it
  bool is_pairwise = false;            // compares each clip with every training clip
};

std::span<const ScoreType> get_score_types();

}  // namespace osgar::openset
