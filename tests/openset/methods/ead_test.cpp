#include "support/networks.h"

// Tests the variants of Tables 5 to 7. tests/models/ compares the default with PyTorch.

namespace osgar::testing {
namespace {

openset::NetworkOutputs compute_outputs(const std::string& override_text) {
  return make_small_network(make_small_config({override_text}))
      ->run_inference(get_small_data().test.clips);
}

Tensor compute_expected_uncertainty(const Tensor& evidence) { return 3 / (evidence + 1).sum(1); }

TEST(Ead, SumFusionAddsPriorOnce) {
  openset::NetworkOutputs outputs = compute_outputs("method.fusion=sum");
  EXPECT_TRUE(is_close(outputs.score, compute_expected_uncertainty(outputs.evidence["individual"] +
                                                                   outputs.evidence["subgroup"] +
                                                                   outputs.evidence["group"])));
}

TEST(Ead, MaxFusionReturnsMaximumUncertainty) {
  openset::NetworkOutputs outputs = compute_outputs("method.fusion=max");
  EXPECT_TRUE(is_close(outputs.score,
                       compute_expected_uncertainty(outputs.evidence["individual"])
                           .maximum(compute_expected_uncertainty(outputs.evidence["subgroup"]))
                           .maximum(compute_expected_uncertainty(outputs.evidence["group"]))));
}

TEST(Ead, ExcludedScaleHasFeaturesButNoEvidence) {
  const openset::NetworkOutputs outputs = compute_outputs("method.scales=individual,group");
  EXPECT_FALSE(outputs.evidence.contains("subgroup"));
  EXPECT_EQ(outputs.features.size(), 3);
}

TEST(Ead, ZeroWeightLossProducesNoGradient) {
  openset::Network network = make_small_network(make_small_config({"method.fused_loss_weight=0"}));
  const batching::ClipTensors& clips = get_small_data().train.clips;
  sum_losses(network->compute_losses(network(clips), {clips.labels})).backward();
  EXPECT_FALSE(network->get_state_dict().at("method.fusion.gamma").grad().defined());
  EXPECT_TRUE(network->get_state_dict().at("method.classifier.weight").grad().defined());
}

}  // namespace
}  // namespace osgar::testing
