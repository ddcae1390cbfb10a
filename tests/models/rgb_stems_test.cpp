#include "models/stems/rgb_stems.h"

#include <torch/csrc/autograd/autograd.h>

#include "ops/roi_align.h"
#include "support/tensors.h"

namespace osgar::testing {
namespace {

class RgbStems : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(get_fixture_path("torch_rgb_stems/stems.pkl"))) {
      GTEST_SKIP() << "timm or torchvision is not installed";
    }
  }

  static io::PickleValue load_fixture(const std::string& name) {
    return io::PickleValue::load(get_fixture_path("torch_rgb_stems/" + name + ".pkl"));
  }

  static double compute_max_error(const Tensor& actual, const io::PickleValue& expected) {
    return (actual.cpu() - to_tensor(expected)).abs().max().item<double>();
  }

  /// Returns the fixture's images and boxes, with a frame size of twice the image size.
  static batching::Batch make_batch(at::Device device) {
    const io::PickleValue reference = load_fixture("stems");
    const Tensor corners =
        to_tensor(reference["boxes"]).index_select(3, at::tensor({0, 1, 2, 1, 2, 3, 0, 3}));
    const batching::ClipTensors clips{
        .keypoints = 2 * corners.unflatten(3, {4, 2}).transpose(1, 2).to(device, at::kFloat),
        .frame_size = at::tensor({200.0F, 140.0F}).repeat({2, 1}).to(device),
        .images = to_tensor(reference["images"]).to(device, at::kByte)};
    return {clips, clips.keypoints, clips.compute_presence_mask()};
  }

  static void load_stem_weights(torch::nn::Module& stem, const char* stem_name, at::Device device) {
    stem.children().front()->as<models::ResNet18>()->load_pretrained(
        get_fixture_path("torch_rgb_stems/resnet18.safetensors"));
    for (const auto& [key, value] : load_fixture("stems")[stem_name].get_entries()) {
      stem.named_parameters()[key.to_string()].detach().copy_(to_tensor(value));
    }
    stem.to(device);
    at::globalContext().setAllowTF32CuDNN(false);
  }
};

TEST_F(RgbStems, RoiAlignOutputAndGradientMatchTorchvision) {
  const io::PickleValue reference = load_fixture("roi_align");
  for (const at::Device device : get_test_devices()) {
    const auto load_input = [&](const char* name) {
      return to_tensor(reference[name]).to(device, at::kFloat);
    };
    const Tensor feature_maps = load_input("maps").requires_grad_();
    const Tensor crops = ops::roi_align(feature_maps, load_input("boxes"), 5);
    EXPECT_LT(compute_max_error(crops, reference["result"]), 1e-4);
    const auto gradients =
        torch::autograd::grad({crops}, {feature_maps}, {load_input("output_gradient")});
    EXPECT_LT(compute_max_error(gradients[0], reference["gradients"]["maps"]), 1e-4);
  }
}

TEST_F(RgbStems, ResNet18MatchesTimmAndBoxStemMatchesReference) {
  for (const at::Device device : get_test_devices()) {
    models::BoxStem stem(8, /*freeze_encoder=*/false);
    load_stem_weights(stem, "box_stem", device);
    const Tensor feature_maps = stem.children().front()->as<models::ResNet18>()->forward(
        make_batch(device).clips.images.flatten(0, 1));
    EXPECT_LT(compute_max_error(feature_maps, load_fixture("stems")["maps"]), 1e-4);
    const models::PersonTokens tokens = stem.forward(make_batch(device), {});
    const Tensor features = tokens.people.unpack(tokens.features).transpose(1, 2);
    EXPECT_LT(compute_max_error(features, load_fixture("stems")["people"]), 1e-4);
  }
}

TEST_F(RgbStems, FeatureMapStemMatchesReference) {
  for (const at::Device device : get_test_devices()) {
    models::FeatureMapStem stem(8);
    load_stem_weights(stem, "map_stem", device);
    const models::SceneTokens scene_tokens =
        stem.forward(make_batch(device), at::arange(3).repeat({2, 1}).to(device));
    const Tensor features =
        scene_tokens.location_packing.unpack(scene_tokens.features).transpose(1, 2);
    const Tensor embedding =
        scene_tokens.location_packing.unpack(scene_tokens.position_embedding)[1].squeeze(1);
    EXPECT_LT(compute_max_error(features, load_fixture("stems")["map_features"]), 1e-4);
    EXPECT_LT(compute_max_error(embedding, load_fixture("stems")["position_embedding"]), 1e-4);
  }
}

}  // namespace
}  // namespace osgar::testing
