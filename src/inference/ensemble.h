#pragma once

#include "osgar/inference/model.h"

namespace osgar::inference {

using EnsembleOutputs = std::vector<openset::InferenceResult>;

/// Runs each member on `clips`. The results retain `on_progress` for scores with a forward pass.
EnsembleOutputs run_ensemble(const Model& model, const batching::ClipTensors& clips,
                             const ProgressObserver& on_progress = {});

/// Averages the class probabilities, the evidence and the method's score. Features are concatenated
/// to [B, networks D], and subgroups are those of the first network.
openset::NetworkOutputs average_outputs(const EnsembleOutputs& results);

/// Returns the mean of the members' OOD scores, [B] float64.
at::Tensor average_scores(const Model& model, const EnsembleOutputs& results);

struct ClipPrediction {
  int top_class = 0;      // the most probable known class
  double confidence = 0;  // the probability of `top_class`
  double score = 0;
  bool is_rejected = false;
};
/// Returns one prediction per clip. `outputs` must be average_outputs(results).
std::vector<ClipPrediction> predict_clips(const Model& model, const EnsembleOutputs& results,
                                          const openset::NetworkOutputs& outputs);

}  // namespace osgar::inference
