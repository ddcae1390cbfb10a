#include <torch/csrc/autograd/autograd.h>

#include "models/layers/auxiliary_losses.h"
#include "models/stems/keypoint_stems.h"
#include "support/networks.h"

// Tests of the baseline backbones. network_test.cpp covers the properties of all backbones.

namespace osgar::testing {
namespace {

using models::InputShape;
using Overrides = std::vector<std::string>;

std::shared_ptr<models::Backbone> build_backbone(const Overrides& overrides,
                                                 const InputShape& shape) {
  return make_small_config(overrides).model.network_spec.backbone.build(shape);
}

InputShape make_chain_shape(int64_t frame_count, int64_t max_person_count, int64_t joint_count,
                            int64_t action_count) {
  data::Layout layout;
  for (int64_t j = 0; j < joint_count; ++j) {
    layout.joints.push_back(fmt::format("joint{}", j));
    if (j > 0) layout.bones.push_back({j - 1, j});
  }
  return {layout, frame_count, max_person_count, 3, action_count, 8};
}

/// Returns one clip per person count, with random missing joints. The first person is missing from
/// the last frame.
batching::Batch make_random_batch(const InputShape& shape,
                                  const std::vector<int64_t>& person_counts) {
  const int64_t clip_count = std::ssize(person_counts);
  const int64_t slot_count = shape.max_person_count;
  const Tensor presence_mask = at::arange(slot_count) < at::tensor(person_counts).unsqueeze(1);
  Tensor is_visible =
      at::rand({clip_count, slot_count, shape.frame_count, shape.layout.size(), 1}) > 0.1;
  is_visible.select(1, 0).select(1, -1).fill_(false);
  is_visible.select(2, 0).fill_(true);
  is_visible &= presence_mask.view({clip_count, -1, 1, 1, 1});
  const Tensor keypoints = (at::rand(is_visible.sizes()) * at::tensor({300.0F, 200.0F}))
                               .masked_fill(~is_visible, data::kMissing);
  return {
      {keypoints, at::full({clip_count, 2}, 400.0F), at::zeros({clip_count}, at::kLong),
       presence_mask.to(at::kLong) - 1},
      at::randn({clip_count, slot_count, shape.frame_count, shape.layout.size(), 8}) * is_visible,
      presence_mask};
}

struct BackboneCase {
  const char* fixture_name;
  Overrides overrides;
  bool is_training = true;
};

class BackboneParity : public ::testing::TestWithParam<BackboneCase> {
 protected:
  void expect_parity(at::Device device, at::ScalarType dtype) const {
    Overrides overrides = GetParam().overrides;
    overrides.insert(overrides.end(), {"method.name=softmax", "model.width=16", "model.dropout=0"});
    const auto backbone =
        build_backbone(overrides, make_chain_shape(4, 7, 3, GetParam().is_training ? 4 : 0));
    backbone->to(device, dtype);
    backbone->train(GetParam().is_training);
    const auto parameters = backbone->named_parameters();
    ASSERT_EQ(parameters.size(), reference["weights"].get_entries().size());
    for (const auto& named_parameter : parameters) {
      named_parameter->detach().copy_(to_tensor(reference["weights"][named_parameter.key()]));
    }

    const auto load_input = [&](const char* name, at::ScalarType input_dtype) {
      return to_tensor(batch_fixture[name]).to(device, input_dtype);
    };
    const batching::ClipTensors clips{
        load_input("keypoints", dtype), load_input("frame_size", dtype),
        load_input("label", at::kLong), load_input("actions", at::kLong)};
    const models::BackboneOutput output =
        backbone->forward({clips, load_input("joints", dtype), clips.compute_presence_mask()});

    Tensor total_loss = (at::stack(output.scales) * load_input("output_gradient", dtype)).sum();
    EXPECT_TRUE(is_close(at::stack(output.scales), to_tensor(reference["scales"]), 1e-5));
    ASSERT_EQ(output.losses.size(), reference["losses"].get_entries().size());
    for (const models::Loss& loss : output.losses) {
      const Tensor weighted_loss = loss.weight * loss.value;
      EXPECT_TRUE(is_close(weighted_loss, to_tensor(reference["losses"][loss.name]), 1e-4))
          << loss.name;
      total_loss = total_loss + weighted_loss;
    }
    const auto gradients = torch::autograd::grad({total_loss}, parameters.values());
    for (size_t i = 0; const auto& named_parameter : parameters) {
      // A bias that a softmax cancels gets only rounding noise, hence the absolute tolerance.
      const Tensor expected = to_tensor(reference["gradients"][named_parameter.key()]);
      EXPECT_TRUE(is_close(gradients[i++], expected, 1e-4, 1e-5)) << named_parameter.key();
    }
  }

  io::PickleValue batch_fixture =
      io::PickleValue::load(get_fixture_path("torch_backbones/batch.pkl"));
  io::PickleValue reference = io::PickleValue::load(
      get_fixture_path(fmt::format("torch_backbones/{}.pkl", GetParam().fixture_name)));
};

TEST_P(BackboneParity, FeaturesLossesAndGradientsMatchPython) {
  for (const at::Device device : get_test_devices()) {
    for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {  // kernels, then reference
      SCOPED_TRACE(fmt::format("{} {}", device.str(), toString(dtype)));
      expect_parity(device, dtype);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    , BackboneParity,
    ::testing::Values(
        BackboneCase{"arg", {"model.name=arg", "model.graphs=3", "model.sampled_frames=4"}},
        BackboneCase{"arg_multi_view",
                     {"model.name=arg", "model.graphs=3", "model.sampled_frames=2"},
                     false},
        BackboneCase{"din", {"model.name=din"}},
        BackboneCase{"dfwsgar", {"model.name=dfwsgar", "model.tokens=5"}},
        BackboneCase{"groupformer",
                     {"model.name=groupformer", "model.heads=2", "model.blocks=2",
                      "model.output_dropout=0"}},
        BackboneCase{"composer", {"model.name=composer", "model.heads=2", "model.prototypes=10"}}),
    [](const auto& test_info) { return test_info.param.fixture_name; });

TEST(Backbones, HaveFiniteGradientsAcrossShapes) {
  std::vector<Overrides> override_sets = {{"model.name=composer", "model.grouping=kmeans"}};
  for (const auto& backbone_type : models::get_backbone_types()) {
    override_sets.push_back({fmt::format("model.name={}", backbone_type.name)});
  }
  for (Overrides& overrides : override_sets) {
    overrides.emplace_back("method.name=softmax");
    const models::BackboneSpec spec = make_small_config(overrides).model.network_spec.backbone;
    for (const InputShape& shape : {make_chain_shape(1, 1, 2, 0), make_chain_shape(2, 2, 25, 2),
                                    make_chain_shape(13, 23, 2, 1)}) {
      for (const int64_t person_count : {int64_t{1}, shape.max_person_count}) {
        SCOPED_TRACE(
            fmt::format("{}, {} of {} slots", overrides[0], person_count, shape.max_person_count));
        const auto backbone = spec.build(shape);
        const models::BackboneOutput output =
            backbone->forward(make_random_batch(shape, {1, person_count}));
        ASSERT_EQ(at::stack(output.scales).sizes(),
                  (at::IntArrayRef{std::ssize(spec.scales), 2, spec.width}));
        EXPECT_EQ(output.frames.defined(), spec.has_frames);
        Tensor total_loss = at::stack(output.scales).square().sum();
        for (const models::Loss& loss : output.losses) total_loss = total_loss + loss.value;
        const auto is_action_loss = [](const auto& loss) { return loss.name.ends_with("action"); };
        EXPECT_EQ(std::ranges::any_of(output.losses, is_action_loss),
                  spec.uses_action_labels && shape.action_count > 0);
        total_loss.backward();
        for (const auto& named_parameter : backbone->named_parameters()) {
          EXPECT_TRUE(!named_parameter->grad().defined() ||
                      named_parameter->grad().isfinite().all().item<bool>())
              << named_parameter.key();
        }
      }
    }
  }
}

TEST(Backbones, RejectExcessiveAttentionLength) {
  const InputShape shape = make_chain_shape(10, 100, 17, 0);
  EXPECT_THAT(capture_user_error([&] { build_backbone({"model.name=composer"}, shape); }),
              HasSubstr("people x (people - 1) = 9900 exceeds 4096. Reduce data.slots"));
}

TEST(Composer, MatchesPublishedParameterCount) {
  const auto count_parameters = [](const Overrides& overrides, int64_t max_person_count) {
    const auto backbone = build_backbone(overrides, make_chain_shape(10, max_person_count, 17, 9));
    int64_t parameter_count = 0;
    for (const Tensor& parameter : backbone->parameters()) parameter_count += parameter.numel();
    return static_cast<double>(parameter_count);
  };
  // The published Volleyball model also has a ball token.
  EXPECT_NEAR(count_parameters({"model.name=composer", "model.width=256"}, 12), 11.1e6, 0.2e6);
  const Overrides cad_overrides = {"model.name=composer", "model.width=128",
                                   "model.feed_forward=1024", "model.grouping=kmeans",
                                   "model.prototypes=1000"};
  EXPECT_NEAR(count_parameters(cad_overrides, 13), 3.63e6, 0.05e6);
}

TEST(Composer, SplitsPeopleIntoLeftAndRightTeams) {
  const InputShape shape = make_chain_shape(3, 5, 2, 0);
  const auto composer = build_backbone({"model.name=composer"}, shape);
  const Tensor team_indices =
      composer->forward(make_random_batch(shape, {5, 1, 2})).subgroup_indices;
  const Tensor expected = at::tensor({0, 0, 0, 1, 1, 0, -1, -1, -1, -1, 0, 1, -1, -1, -1});
  EXPECT_TRUE(at::equal(team_indices, expected.to(at::kLong).view({3, 5})));
}

TEST(Composer, AssignsIdenticalPeopleToSameCluster) {
  const InputShape shape = make_chain_shape(3, 5, 2, 0);
  batching::Batch batch = make_random_batch(shape, {5});
  const Tensor source_indices = at::tensor({0L, 1L, 1L, 0L, 1L});
  batch.joints = batch.joints.index_select(1, source_indices);
  batch.clips.keypoints = batch.clips.keypoints.index_select(1, source_indices);
  const Overrides overrides = {"model.name=composer", "model.grouping=kmeans", "model.dropout=0"};
  const Tensor group_indices = build_backbone(overrides, shape)->forward(batch).subgroup_indices[0];
  EXPECT_TRUE(at::equal(group_indices == group_indices[0], source_indices == 0));
}

TEST(Din, OffsetsHaveNonzeroGradientAtInitialization) {
  const InputShape shape = make_chain_shape(4, 3, 2, 0);
  const auto din = build_backbone({"model.name=din", "method.name=softmax"}, shape);
  din->forward(make_random_batch(shape, {3})).scales[0].square().sum().backward();
  EXPECT_GT(din->named_parameters()["reasoner.field_bias"].grad().abs().min().item<double>(), 0);
}

TEST(AuxiliaryClassifier, ReturnsZeroLossWithoutLabels) {
  models::AuxiliaryClassifier classifier(4, 3);
  const Tensor labels = at::full({2}, -1, at::kLong);
  EXPECT_EQ(classifier->compute_loss(at::randn({2, 4}), labels).item<double>(), 0);
}

TEST(SampleFrames, SamplesOneFramePerSegment) {
  const batching::Batch batch =
      make_random_batch(make_chain_shape(10, 1, 2, 0), std::vector<int64_t>(200, 1));
  EXPECT_TRUE(at::equal(models::sample_frames(batch, 5, false)[0], at::arange(1, 10, 2)));
  EXPECT_TRUE(at::equal(models::sample_frames(batch, 12, true)[0], at::arange(10)));
  const Tensor frame_indices = models::sample_frames(batch, 5, true);
  EXPECT_TRUE(at::equal(frame_indices.amin(0), at::arange(0, 10, 2)));
  EXPECT_TRUE(at::equal(frame_indices.amax(0), at::arange(1, 10, 2)));
}

}  // namespace
}  // namespace osgar::testing
