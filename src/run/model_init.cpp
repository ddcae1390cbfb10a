#include "run/model_init.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "io/hf_hub.h"
#include "models/layers/resnet18.h"
#include "osgar/base/error.h"
#include "run/calibration.h"
#include "run/folds.h"
#include "run/leakage.h"
#include "torch_utils/random.h"

namespace osgar::run {
namespace {

using inference::EnsembleMember;
using inference::Model;

struct ParameterCounts {
  int64_t matched = 0;
  int64_t unmatched = 0;
};

/// Copies the parameters that match by name and shape from `sources`, cycling over them.
ParameterCounts copy_parameters(std::span<const EnsembleMember> sources,
                                std::span<EnsembleMember> targets, bool copies_head) {
  const at::NoGradGuard no_grad;
  ParameterCounts counts;
  for (size_t i = 0; EnsembleMember& target : targets) {
    const EnsembleMember& source = sources[i++ % sources.size()];
    const torch_utils::StateDict source_state = source.network->get_state_dict();
    for (const auto& parameter : target.network->named_parameters()) {
      const auto entry = source_state.find(parameter.key());
      const bool is_compatible = entry != source_state.end() &&
                                 entry->second.sizes() == parameter->sizes() &&
                                 (copies_head || !parameter.key().starts_with("method."));
      if (is_compatible) parameter->copy_(entry->second);
      (is_compatible ? counts.matched : counts.unmatched) += parameter->numel();
    }
    target.holdout_hashes = source.holdout_hashes;
  }
  return counts;
}

/// Initializes the networks from the model at `path`, and merges its provenance. The head is copied
/// only if the class names are equal.
void load_initial_weights(const std::filesystem::path& path, Model& model,
                          const OpenSetData& data) {
  const Model source_model = load_run_model(path);
  if (source_model.get_input_spec().uses_rgb() != model.get_input_spec().uses_rgb()) {
    throw_user_error(
        "train.init_from={}: model.input differs, so its training clips cannot be checked for "
        "leakage. Use a model with the same model.input.",
        path.string());
  }
  check_no_leakage(source_model.provenance, data, path);
  const bool has_same_classes = source_model.class_names == model.class_names;
  const auto [matched_count, unmatched_count] =
      copy_parameters(source_model.members, model.members, has_same_classes);
  if (model.members.size() == 1) model.members[0].holdout_hashes = {};
  // A network can only hold out the clips that its initial weights have not been trained on.
  copy_parameters(source_model.calibration_networks.empty() ? source_model.members
                                                            : source_model.calibration_networks,
                  model.calibration_networks, has_same_classes);
  const std::string summary = fmt::format("{} of {} parameters match by name and shape",
                                          matched_count, matched_count + unmatched_count);
  if (matched_count < unmatched_count / 10) {
    throw_user_error("train.init_from={}: only {}. Use the same `model` settings.", path.string(),
                     summary);
  }
  log::info("Initializing from {}: {}", path.string(), summary);
  model.is_synthetic |= source_model.is_synthetic;
  std::vector<std::string>& class_names = model.provenance.class_names;
  for (const std::string& name : source_model.provenance.class_names) {
    if (!find_name(class_names, name)) class_names.push_back(name);
  }
  model.provenance.clip_hashes = source_model.provenance.clip_hashes;
}

void load_encoder_weights(const openset::Network& network, const std::string& weights_name) {
  for (const auto& module : network->modules()) {
    if (auto* encoder = module->as<models::ResNet18>())
      encoder->load_pretrained(io::fetch_model(weights_name, "model.weights"));
  }
}

}  // namespace

uint64_t get_member_seed(size_t member_index, const Config& config) {
  if (member_index == 0) return config.seed;
  return hash_combine(hash_combine(config.seed, "member"), member_index);
}

Model initialize_model(const Config& config, const OpenSetData& data) {
  Model model{.spec = config.model,
              .shape = data.shape,
              .class_names = data.get_known_classes(),
              .clip_seconds = data.clip_seconds,
              .is_synthetic = data.is_synthetic,
              .provenance = {.class_names = data.get_known_classes()},
              .clip_frame_count = data.clip_frame_count};
  for (int64_t i = 0; i < config.train.get_network_count(); ++i) {
    // Weights are initialized on the CPU, so that they are identical for every device.
    torch_utils::seed_generators(hash_combine(get_member_seed(i, config), "weights"));
    const openset::Network network(config.model.network_spec, data.shape);
    const std::string& weights_name = config.model.get_backbone().weights_path;
    if (!weights_name.empty()) load_encoder_weights(network, weights_name);
    (i < config.train.fold_count ? model.members : model.calibration_networks).push_back({network});
  }
  if (!config.train.init_from.empty()) load_initial_weights(config.train.init_from, model, data);
  assign_holdout_folds(model, data.train);
  const auto trains_on_all_clips = [&](const EnsembleMember& member) {
    return !make_holdout_mask(member, data.train).any().item<bool>();
  };
  std::erase_if(model.calibration_networks, trains_on_all_clips);
  for (EnsembleMember& member : model.members) {
    if (trains_on_all_clips(member)) member.holdout_hashes = {};
  }
  config.model.score_spec()->validate_network(model.members.front().network, data.train.clips);
  return model;
}

}  // namespace osgar::run
