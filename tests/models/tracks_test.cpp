#include "support/networks.h"

namespace osgar::testing {
namespace {

openset::Network make_tracks_network(at::Device device) {
  return make_small_network(
      make_small_config({"model.name=tracks", "method.name=softmax", "features.relative=true"}),
      device);
}

TEST(Tracks, OutputsAndGradientsMatchPythonEndToEnd) {
  const auto reference = io::PickleValue::load(get_fixture_path("torch_recommended/step.pkl"));
  const batching::ClipTensors clips{to_tensor(reference["keypoints"]).to(at::kFloat),
                                    to_tensor(reference["frame_size"]).to(at::kFloat),
                                    to_tensor(reference["label"]).to(at::kLong),
                                    at::full({4, 5}, -1, at::kLong)};
  for (const at::Device device : get_test_devices()) {
    openset::Network network = make_tracks_network(device);
    for (const auto& [name, value] : network->get_state_dict()) {
      value.detach().copy_(to_tensor(reference["weights"][name]));
    }
    const auto result = network(clips.to(device));
    EXPECT_TRUE(
        is_close(at::stack(result.backbone_output.scales), to_tensor(reference["scales"]), 1e-4));
    sum_losses(network->compute_losses(result, {clips.labels.to(device)})).backward();
    for (const auto& named_parameter : network->named_parameters()) {
      EXPECT_TRUE(is_close(named_parameter->grad(),
                           to_tensor(reference["gradients"][named_parameter.key()]), 1e-3))
          << named_parameter.key();
    }
  }
}

TEST(Tracks, IsInvariantToPersonOrderAndSlotCount) {
  openset::Network network = make_tracks_network(at::kCPU);
  const batching::ClipTensors clips = get_small_data().test.clips.slice(0, 10);
  batching::ClipTensors duplicated_clips = clips;
  duplicated_clips.keypoints = at::cat({clips.keypoints.flip(1), clips.keypoints}, 1);
  EXPECT_TRUE(is_close(network->run_inference(duplicated_clips).logits,
                       network->run_inference(clips).logits, 1e-4));
}

}  // namespace
}  // namespace osgar::testing
