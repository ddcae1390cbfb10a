#include <torch/csrc/autograd/autograd.h>

#include "support/networks.h"

// Compares OSGAR with reference/osgar_torch.py, with the same weights and no dropout.

namespace osgar::testing {
namespace {

constexpr double kTolerance = 1e-4;

struct ParityCase {
  const char* fixture_name;
  int width;
  int feed_forward_width;
};

class Parity : public ::testing::TestWithParam<ParityCase> {
 protected:
  void load_network(at::Device device, at::ScalarType dtype) {
    config = make_small_config({fmt::format("model.width={}", GetParam().width),
                                fmt::format("model.feed_forward={}", GetParam().feed_forward_width),
                                "model.dropout=0", "train.epsilon=1e-3"});
    const Tensor keypoints = get_reference_tensor("keypoints");
    clips = batching::ClipTensors{keypoints.to(dtype), get_reference_tensor("frame_size").to(dtype),
                                  get_reference_tensor("label").to(at::kLong),
                                  at::full(keypoints.sizes().slice(0, 2), -1, at::kLong)}
                .to(device);
    network = openset::Network(config.model.network_spec,
                               models::InputShape{data::get_named_layout("coco17"), 10, 12, 6});
    network->to(device, dtype);
    network->features->fit(clips);
    const at::NoGradGuard no_grad;
    ASSERT_EQ(network->parameters().size(), reference["weights"].get_entries().size());
    for (const auto& named_parameter : network->named_parameters()) {
      named_parameter->copy_(to_tensor(reference["weights"][named_parameter.key()]));
    }
  }

  [[nodiscard]] Tensor get_reference_tensor(std::string_view name) const {
    return to_tensor(reference[name]);
  }

  void expect_forward_and_gradients() {
    EXPECT_TRUE(
        is_close(network->features(clips).joints, get_reference_tensor("features"), kTolerance));
    const auto result = network(clips);
    EXPECT_TRUE(is_close(result.head_output.logits, get_reference_tensor("logits"), kTolerance));
    for (const auto& [name, evidence] : reference["evidence"].get_entries()) {
      const Tensor actual = result.head_output.evidence.at(name.to_string());
      EXPECT_TRUE(is_close(actual, to_tensor(evidence), kTolerance));
    }
    EXPECT_TRUE(is_close(network->method->compute_score(result.backbone_output, result.head_output),
                         get_reference_tensor("uncertainty"), kTolerance));
    const Tensor loss = sum_losses(network->compute_losses(result, {clips.labels}));
    EXPECT_TRUE(is_close(loss, get_reference_tensor("loss"), kTolerance));
    const auto parameters = network->named_parameters();
    const auto gradients = torch::autograd::grad({loss}, parameters.values());
    for (size_t i = 0; const auto& named_parameter : parameters) {
      // A bias that a softmax cancels gets only rounding noise, hence the absolute tolerance.
      const Tensor expected = to_tensor(reference["gradients"][named_parameter.key()]);
      EXPECT_TRUE(is_close(gradients[i++], expected, kTolerance, 1e-8)) << named_parameter.key();
    }
  }

  void expect_five_adam_steps() {
    const batching::Augmenter identity_augmenter({}, data::get_named_layout("coco17"), {},
                                                 network->get_device());
    train::TrainingStep step(network, clips, identity_augmenter, config.train.adam_options,
                             train::Precision::kFloat32);
    const Tensor clip_indices = at::arange(clips.size());
    for (int i = 0; i < 5; ++i) step.train_on_indices(clip_indices, {.learning_rate = 1e-3});
    for (const auto& named_parameter : network->named_parameters()) {
      const Tensor expected = to_tensor(reference["trained"][named_parameter.key()]);
      EXPECT_TRUE(is_close(named_parameter.value(), expected, kTolerance, 1e-5))
          << named_parameter.key();
    }
  }

  io::PickleValue reference = io::PickleValue::load(
      get_fixture_path(fmt::format("torch_reference/{}.pkl", GetParam().fixture_name)));
  run::Config config;
  batching::ClipTensors clips;
  openset::Network network{nullptr};
};

TEST_P(Parity, FeaturesOutputsLossGradientsAndAdamStepsMatch) {
  for (const at::Device device : get_test_devices()) {
    for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {  // kernels, then reference
      SCOPED_TRACE(fmt::format("{} {}", device.str(), toString(dtype)));
      load_network(device, dtype);
      expect_forward_and_gradients();
      expect_five_adam_steps();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Osgar, Parity,
                         ::testing::Values(ParityCase{"paper", 256, 1024},
                                           ParityCase{"small", 32, 64}),
                         [](const auto& test_info) { return test_info.param.fixture_name; });

TEST(Osgar, ClusteringByPositionSeparatesTwoTeams) {
  batching::ClipTensors clip = get_small_data().train.clips.slice(4, 1);
  clip.keypoints = clip.keypoints.clone();
  clip.keypoints.narrow(1, 2, 3).select(-1, 0).add_(5000);
  openset::Network network = make_small_network(make_small_config({"model.division=position"}));
  const Tensor group_indices = network->run_inference(clip).subgroup_indices[0];
  EXPECT_TRUE(at::equal(group_indices == group_indices[0], at::arange(5) < 2));
}

}  // namespace
}  // namespace osgar::testing
