#include "config/overrides.h"
#include "osgar/openset/probability.h"
#include "support/networks.h"

namespace osgar::testing {
namespace {

const models::BackboneSpec single_scale_backbone{.scales = {"group"}, .width = 24};

openset::MethodSpec configure_method(const std::vector<std::string>& overrides,
                                     const models::BackboneSpec& backbone = single_scale_backbone) {
  ConfigSection section(parse_overrides(overrides));
  return section.read_registry_entry("name", openset::get_method_types())
      .configure(section, backbone);
}

TEST(Methods, MatchPythonReference) {
  const io::PickleValue fixture =
      io::PickleValue::load(get_fixture_path("torch_openset/methods.pkl"));
  for (const io::PickleValue& expected : fixture.get_items()) {
    std::vector<std::string> overrides;
    for (const io::PickleValue& override_text : expected["overrides"].get_items())
      overrides.push_back(override_text.to_string());
    SCOPED_TRACE(overrides.back());
    const auto method = configure_method(overrides)(4);
    method->to(at::kDouble);
    for (const auto& tensors : {method->named_parameters(), method->named_buffers()}) {
      for (const auto& named_tensor : tensors) {
        named_tensor->data().copy_(to_tensor(expected["weights"][named_tensor.key()]));
      }
    }
    const Tensor frame_features = to_tensor(expected["frames"]).requires_grad_();
    const openset::BackboneOutput backbone_output{.scales = {frame_features.mean(1)},
                                                  .frames = frame_features};

    torch_utils::seed_generators(7);
    const openset::TrainingTarget target{to_tensor(expected["label"]).to(at::kLong),
                                         at::full({}, 0.3, at::kDouble)};
    const auto loss_terms =
        method->compute_losses(backbone_output, method->forward(backbone_output), target);
    EXPECT_EQ(loss_terms.size(), expected["losses"].get_entries().size());
    for (const openset::Loss& term : loss_terms) {
      EXPECT_TRUE(is_close(term.value, to_tensor(expected["losses"][term.name]), 1e-8, 1e-13))
          << term.name;
    }
    sum_losses(loss_terms).backward();
    EXPECT_TRUE(is_close(frame_features.grad(), to_tensor(expected["gradient"]), 1e-8, 0));

    method->eval();
    const openset::HeadOutput head_output = method->forward(backbone_output);
    EXPECT_TRUE(
        is_close(head_output.logits.softmax(1), to_tensor(expected["probability"]), 1e-8, 0));
    EXPECT_TRUE(is_close(method->compute_score(backbone_output, head_output),
                         to_tensor(expected["score"]), 1e-8, 0));
  }
}

TEST(Probability, ScoresRemainPositiveWhenMaxProbabilityRoundsToOne) {
  const Tensor logits = at::tensor({0.F, 100.F}).view({1, 2});
  EXPECT_TRUE(
      is_close(openset::compute_msp_score(logits), at::tensor({std::exp(-100.0)}), 1e-12, 0));
  // The other class has probability p in one sample and 0 in the other, which gives p ln(2) / 2.
  EXPECT_TRUE(is_close(openset::compute_mutual_information(at::stack({logits, 10 * logits})),
                       at::tensor({std::exp(-100.0) * std::log(2) / 2}), 1e-9, 0));
}

TEST(Methods, HeadDropoutAppliesInTrainingOnly) {
  for (const char* name_override : {"name=softmax", "name=dear"}) {
    const auto method = configure_method({name_override, "dropout=0.5"})(4);
    const openset::BackboneOutput backbone_output{.scales = {at::randn({3, 24})}};
    EXPECT_FALSE(at::equal(method->forward(backbone_output).logits,
                           method->forward(backbone_output).logits));
    method->eval();
    EXPECT_TRUE(at::equal(method->forward(backbone_output).logits,
                          method->forward(backbone_output).logits));
  }
}

TEST(Rpl, DefaultLogitsEqualThoseOfLinearHeadAtEveryWidth) {
  for (const int64_t width : {8, 256, 1024}) {
    const auto method = configure_method({"name=rpl"}, {.scales = {"group"}, .width = width})(4);
    method->to(at::kDouble);
    const Tensor points = method->named_parameters()["points"];
    const Tensor features = at::randn({3, width}, at::kDouble);
    const Tensor linear_logits = at::linear(features, -points, points.square().sum(1) / 2);
    EXPECT_TRUE(is_close(method->forward({.scales = {features}}).logits.log_softmax(1),
                         linear_logits.log_softmax(1), 1e-8, 1e-10))
        << width;
  }
}

TEST(Dear, CalibrationLossAndItsAnnealingStartAfterWarmup) {
  const openset::BackboneOutput backbone_output{.scales = {at::randn({4, 24})}};
  const auto compute_calibration_loss = [&](const std::vector<std::string>& overrides,
                                            double progress) {
    torch_utils::seed_generators(7);
    const auto method = configure_method(overrides)(4);
    const auto loss_terms = method->compute_losses(
        backbone_output, method->forward(backbone_output), {at::arange(4), at::full({}, progress)});
    return std::ranges::find(loss_terms, "calibration", &openset::Loss::name)->value.item<double>();
  };
  EXPECT_EQ(compute_calibration_loss({"name=dear"}, 0), 0);
  EXPECT_EQ(compute_calibration_loss({"name=dear"}, 0.29), 0);
  for (const double annealed_fraction : {0.0, 0.5, 0.9}) {
    const double expected =
        compute_calibration_loss({"name=dear", "calibration_warmup=0"}, annealed_fraction);
    EXPECT_GT(expected, 0);
    EXPECT_NEAR(compute_calibration_loss({"name=dear"}, 0.3 + 0.7 * annealed_fraction), expected,
                1e-5);
  }
}

TEST(Debiasing, AcceptsSingleClipWithSingleFrame) {
  const auto method = configure_method({"name=dear", "debias=true"})(4);
  const openset::BackboneOutput backbone_output{.scales = {at::randn({1, 24})},
                                                .frames = at::randn({1, 1, 24})};
  const auto loss_terms = method->compute_losses(backbone_output, method->forward(backbone_output),
                                                 {at::tensor({2L}), at::zeros({})});
  EXPECT_TRUE(sum_losses(loss_terms).isfinite().item<bool>());
}

TEST(Debiasing, RejectsBackboneWithoutFrameFeatures) {
  models::BackboneSpec frameless_backbone = single_scale_backbone;
  frameless_backbone.has_frames = false;
  EXPECT_THAT(capture_user_error(
                  [&] { configure_method({"name=dear", "debias=true"}, frameless_backbone); }),
              HasSubstr("debias requires per-frame group features"));
  EXPECT_NO_THROW(configure_method({"name=dear"}, frameless_backbone));
}

TEST(Debiasing, HasFramesMatchesOutputOfEveryBackbone) {
  for (const auto& backbone_type : models::get_backbone_types()) {
    const auto config = make_small_config(
        {fmt::format("model.name={}", backbone_type.name), "method.name=softmax"});
    EXPECT_EQ(make_small_network(config)(get_small_data().train.clips.slice(0, 2))
                  .backbone_output.frames.defined(),
              config.model.get_backbone().has_frames)
        << backbone_type.name;
  }
}

}  // namespace
}  // namespace osgar::testing
