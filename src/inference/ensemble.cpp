#include "inference/ensemble.h"

#include "metrics/rejection.h"
#include "ops/kernel_check.h"
#include "osgar/openset/probability.h"

namespace osgar::inference {
namespace {

using at::Tensor;

void check_inference_kernels(openset::Network network, const batching::ClipTensors& clips) {
  ops::check_kernels(network->get_device(), /*tolerance=*/0.05, [&] {
    const openset::NetworkOutputs outputs = network->run_inference(clips.slice(0, 16));
    return ops::NamedTensors{{"the logits", outputs.logits},
                             {"the features", at::cat(outputs.features, 1)},
                             {"the score", outputs.score}};
  });
}

}  // namespace

EnsembleOutputs run_ensemble(const Model& model, const batching::ClipTensors& clips,
                             const ProgressObserver& on_progress) {
  if (!std::exchange(model.has_checked_kernels, true))
    check_inference_kernels(model.members[0].network, clips);
  EnsembleOutputs results;
  for (const EnsembleMember& member : model.members) {
    openset::Network network = member.network;
    results.push_back({network, clips, network->run_inference(clips, on_progress), on_progress});
  }
  return results;
}

openset::NetworkOutputs average_outputs(const EnsembleOutputs& results) {
  if (results.size() == 1) return results.front().outputs;
  std::vector<openset::NetworkOutputs> member_outputs(results.size());
  std::ranges::transform(results, member_outputs.begin(), &openset::InferenceResult::outputs);
  const auto stack_members = [](at::TensorList values) { return at::stack(values, 1); };
  auto mean_outputs = openset::combine_outputs(member_outputs, stack_members);  // [B, members, ...]
  for (Tensor& features : mean_outputs.features) features = features.flatten(1);
  for (auto& [scale_name, evidence] : mean_outputs.evidence) evidence = evidence.mean(1);
  mean_outputs.logits = openset::compute_log_mean_probability(mean_outputs.logits.transpose(0, 1));
  mean_outputs.score = mean_outputs.score.mean(1);
  mean_outputs.subgroup_indices = member_outputs.front().subgroup_indices;
  return mean_outputs;
}

Tensor average_scores(const Model& model, const EnsembleOutputs& results) {
  std::vector<Tensor> scores(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    scores[i] = model.members[i].score->compute_scores(results[i]);
  return at::stack(scores).mean(0);
}

std::vector<ClipPrediction> predict_clips(const Model& model, const EnsembleOutputs& results,
                                          const openset::NetworkOutputs& outputs) {
  const Tensor scores = average_scores(model, results);
  const auto [confidence, top_class] = outputs.logits.to(at::kDouble).softmax(1).max(1);
  std::vector<ClipPrediction> predictions;
  for (int64_t b = 0; b < scores.size(0); ++b) {
    const double score = scores.const_data_ptr<double>()[b];
    predictions.push_back({static_cast<int>(top_class.const_data_ptr<int64_t>()[b]),
                           confidence.const_data_ptr<double>()[b], score,
                           metrics::is_rejected(score, model.threshold)});
  }
  return predictions;
}

}  // namespace osgar::inference
