#include "support/networks.h"

#include "config/overrides.h"
#include "config/yaml.h"
#include "run/calibration.h"
#include "run/model_init.h"

namespace osgar::testing {

run::Config make_small_config(const std::vector<std::string>& overrides) {
  const std::vector<std::string> default_overrides = {
      "data.format=simulated", "data.clips=64",
      "data.videos=4",         "data.slots=5",
      "data.frames=6",         "split.unknown=l_set,r_set,l_pass,r_pass,l_winpoint",
      "model.width=32",        "train.batch_size=8"};
  ConfigNode config_node = parse_overrides(default_overrides);
  for (const auto& [key, value] : parse_overrides(overrides).flatten()) {
    config_node.set(key, parse_yaml("value: " + value, "test").at("value"));
  }
  return run::read_config(config_node);
}

const run::OpenSetData& get_small_data() {
  static const run::OpenSetData data = [] {
    run::OpenSetData small_data = run::load_open_set_data(make_small_config());
    small_data.shape.action_count = 3;
    for (batching::ClipTensors* clips : {&small_data.train.clips, &small_data.test.clips}) {
      const Tensor slot_indices = at::arange(small_data.shape.max_person_count);
      const Tensor is_absent =
          slot_indices > at::arange(clips->size()).unsqueeze(1) % small_data.shape.max_person_count;
      clips->keypoints.masked_fill_(is_absent.view({clips->size(), -1, 1, 1, 1}), data::kMissing);
      clips->actions =
          ((slot_indices + clips->labels.unsqueeze(1)) % 4 - 1).masked_fill(is_absent, -1);
    }
    return small_data;
  }();
  return data;
}

openset::Network make_small_network(const run::Config& config, at::Device device) {
  const run::OpenSetData& data = get_small_data();
  torch_utils::seed_generators(1);
  openset::Network network(config.model.network_spec, data.shape);
  network->features->fit(data.train.clips);
  network->backbone->fit(data.train.clips);
  network->to(device);
  return network;
}

inference::Model make_small_model(const run::Config& config, at::Device device) {
  inference::Model model = run::initialize_model(config, get_small_data());
  model.calibration_networks.clear();
  for (inference::EnsembleMember& member : model.members) {
    member.network->features->fit(get_small_data().train.clips);
    member.network->to(device);
  }
  run::calibrate_model(model, run::infer_training_subset(model, get_small_data().train),
                       get_small_data().train);
  return model;
}

train::TrainingSet make_small_training_set(at::Device device) {
  return {get_small_data().train.clips.to(device), get_small_data().shape.layout,
          get_small_data().get_known_classes()};
}

train::TrainingStep make_training_step(const openset::Network& network, const run::Config& config,
                                       train::Precision precision) {
  const train::TrainingSet training_set = make_small_training_set(network->get_device());
  return {network, training_set.clips,
          batching::Augmenter(config.train.augment_config, training_set.layout,
                              training_set.class_names, network->get_device()),
          config.train.adam_options, precision};
}

Tensor sum_losses(std::span<const openset::Loss> terms) {
  Tensor loss_sum = at::zeros_like(terms.front().value);
  for (const openset::Loss& term : terms) {
    if (term.weight != 0) loss_sum = loss_sum + term.weight * term.value;
  }
  return loss_sum;
}

}  // namespace osgar::testing
