#include "run/export.h"

#include <ATen/ATen.h>

#include "base/json.h"
#include "torch_utils/safetensors.h"

namespace osgar::run {

void export_subset(const std::filesystem::path& path, const inference::Model& model,
                   const inference::EnsembleOutputs& outputs, const torch_utils::StateDict& scores,
                   const Subset& subset, const OpenSetData& data,
                   torch_utils::StateDict extra_tensors) {
  const openset::NetworkOutputs mean_outputs = inference::average_outputs(outputs);
  torch_utils::TensorFile file{.tensors = {{"label", at::tensor(subset.labels)},
                                           {"video", at::tensor(subset.video_indices)},
                                           {"logits", mean_outputs.logits},
                                           {"score", scores.at(model.spec.get_score_name())}}};
  file.tensors.merge(extra_tensors);
  torch_utils::insert_with_prefix(file.tensors, "scores.", scores);
  for (size_t i = 0; i < mean_outputs.features.size(); ++i) {
    file.tensors["features." + model.spec.get_backbone().scales[i]] = mean_outputs.features[i];
  }
  torch_utils::insert_with_prefix(file.tensors, "evidence.", mean_outputs.evidence);
  if (mean_outputs.subgroup_indices.defined())
    file.tensors["subgroups"] = mean_outputs.subgroup_indices;
  file.metadata = {{"clips", dump_json<nlohmann::json>(subset.clip_ids)},
                   {"videos", dump_json<nlohmann::json>(data.video_names)},
                   {"classes", dump_json<nlohmann::json>(data.class_names)},
                   {"threshold", dump_json<nlohmann::json>(model.threshold)}};
  torch_utils::write_safetensors(path, file);
}

torch_utils::StateDict make_fold_tensors(const TrainingOutputs& outputs,
                                         std::span<const std::string> scale_names) {
  // The folds are those of the members or, if the only member has none, of the calibration
  // networks.
  const int64_t begin = outputs.get_first_fold_network();
  const int64_t end =
      begin == 0 ? static_cast<int64_t>(outputs.member_count) : std::ssize(outputs.networks);
  const at::Tensor masks = outputs.holdout_masks.slice(0, begin, end);  // [K, B]
  const at::Tensor clip_indices = at::arange(masks.size(1));
  if (begin == end) return {{"fold", at::full_like(clip_indices, -1)}};
  const at::Tensor has_no_fold = ~masks.any(0);
  const at::Tensor folds = masks.to(at::kLong).argmax(0).masked_fill(has_no_fold, -1);

  std::vector<openset::NetworkOutputs> fold_outputs;
  for (int64_t i = begin; i < end; ++i) fold_outputs.push_back(outputs.networks[i].outputs);
  const openset::NetworkOutputs stacked = openset::combine_outputs(
      fold_outputs, [](at::TensorList values) { return at::stack(values, 1); });  // [B, K, ...]
  torch_utils::StateDict tensors = {{"fold", folds}};
  const auto add_output = [&](const std::string& name, const at::Tensor& values) {
    tensors["fold_" + name] = values;
    tensors["held_out_" + name] =
        values.index({clip_indices, folds}).masked_fill(has_no_fold.unsqueeze(1), NAN);
  };
  add_output("logits", stacked.logits);
  for (size_t i = 0; i < scale_names.size(); ++i)
    add_output("features." + scale_names[i], stacked.features[i]);
  // Like an ensemble's `logits`, these average the probabilities of several networks.
  if (outputs.member_count > 1)
    tensors["held_out_logits"] = outputs.compute_held_out_logits().to(at::kFloat);
  return tensors;
}

}  // namespace osgar::run
