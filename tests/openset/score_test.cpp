#include <ATen/record_function.h>

#include "config/overrides.h"
#include "inference/ensemble.h"
#include "openset/threshold.h"
#include "osgar/openset/probability.h"
#include "support/networks.h"
#include "torch_utils/tensor_conversion.h"

// The parameterized tests run for every registered score. Expected values come from a fixture.

namespace osgar::testing {
namespace {

using openset::InferenceResult;
using StringList = std::vector<std::string>;

constexpr int64_t kWidth = 24;

std::shared_ptr<openset::Score> make_score(const StringList& overrides) {
  ConfigSection section(parse_overrides(overrides));
  const models::BackboneSpec backbone{.scales = {"individual", "group"}, .width = kWidth};
  return section.read_registry_entry("name", openset::get_score_types())
      .configure(section, backbone)();
}

/// Returns a result with the given outputs and a null network.
InferenceResult make_inference_result(std::vector<Tensor> features, const Tensor& logits,
                                      const Tensor& labels) {
  return {.network = nullptr,
          .clips = {.labels = labels},
          .outputs = {.features = std::move(features),
                      .logits = logits,
                      .score = openset::compute_msp_score(logits)}};
}

/// Returns features clustered on axis k for class k. Axes 0 to 2 are the known classes' logits.
InferenceResult make_clustered_result(const Tensor& labels) {
  const auto sample_features = [&] {
    return 10 * at::one_hot(labels, kWidth) + 0.3 * at::randn({labels.numel(), kWidth});
  };
  const Tensor group_features = sample_features();
  return make_inference_result({sample_features(), group_features}, group_features.slice(1, 0, 3),
                               labels);
}

TEST(Scores, MatchPythonReference) {
  const io::PickleValue fixture =
      io::PickleValue::load(get_fixture_path("torch_openset/scores.pkl"));
  const auto load_subset = [&](const char* subset_name) {
    const auto load_array = [&](const char* key) { return to_tensor(fixture[subset_name][key]); };
    return make_inference_result({load_array("individual"), load_array("group")},
                                 load_array("logits"), load_array("label").to(at::kLong));
  };
  for (const io::PickleValue& expected : fixture["cases"].get_items()) {
    StringList overrides;
    for (const io::PickleValue& override_text : expected["overrides"].get_items())
      overrides.push_back(override_text.to_string());
    // SciPy's Weibull fit has a tolerance of about 1e-4.
    const double tolerance = overrides[0] == "name=openmax" ? 1e-3 : 1e-7;
    const auto score = make_score(overrides);
    EXPECT_TRUE(is_close(score->fit_and_score(load_subset("train"),
                                              to_tensor(fixture["train"]["video"]).to(at::kLong)),
                         to_tensor(expected["train"]), tolerance))
        << overrides[0];
    EXPECT_TRUE(is_close(score->compute_scores(load_subset("test")), to_tensor(expected["test"]),
                         tolerance))
        << overrides[0];
  }
}

StringList list_score_names(bool include_forward_pass) {
  StringList score_names;
  for (const auto& score_type : openset::get_score_types()) {
    if (include_forward_pass || !score_type.requires_forward_pass)
      score_names.emplace_back(score_type.name);
  }
  return score_names;
}

/// Tests the scores that require no forward pass.
class OutputScoreTest : public ::testing::TestWithParam<std::string> {
 protected:
  std::shared_ptr<openset::Score> score = make_score({"name=" + GetParam()});
};

TEST_P(OutputScoreTest, SeparatesDistinctClusters) {
  // OpenMax fits its Weibull to 20 clips per class, which must be a small tail of the class.
  score->fit_and_score(make_clustered_result(at::arange(3000) % 3), at::arange(3000) % 5);
  const Tensor known_scores = score->compute_scores(make_clustered_result(at::arange(30) % 3));
  const Tensor unknown_scores =
      score->compute_scores(make_clustered_result(at::arange(30) % 4 + 3));
  EXPECT_GT((unknown_scores.unsqueeze(1) > known_scores).to(at::kDouble).mean().item<double>(),
            GetParam() == "openmax" ? 0.98 : 0.99);
}

TEST_P(OutputScoreTest, ThresholdGeneralizesWithFewerClipsThanDimensions) {
  const Tensor test_labels = at::arange(300) % 3;
  for (const int64_t video_count : {1, 7}) {
    const Tensor training_scores = score->fit_and_score(make_clustered_result(at::arange(42) % 3),
                                                        at::arange(42) % video_count);
    const double threshold =
        openset::fit_threshold(torch_utils::to_vector<double>(training_scores), 0.95);
    const Tensor test_scores = score->compute_scores(make_clustered_result(test_labels));
    EXPECT_GT((test_scores <= threshold).sum().item<int64_t>(), 240) << video_count;
  }
}

TEST_P(OutputScoreTest, IsFiniteForDegenerateTrainingSets) {
  const InferenceResult constant_result =
      make_inference_result({at::zeros({4, kWidth}), at::ones({4, kWidth})}, at::zeros({4, 3}),
                            at::tensor({0L, 0L, 0L, 1L}));
  for (const InferenceResult& training_result :
       {make_clustered_result(at::tensor({1L})), make_clustered_result(at::arange(3)),
        make_clustered_result(at::tensor({0L, 0L, 0L, 0L, 2L})), constant_result}) {
    const Tensor training_scores =
        score->fit_and_score(training_result, at::zeros_like(training_result.clips.labels));
    EXPECT_EQ(training_scores.numel(), training_result.clips.labels.numel());
    EXPECT_TRUE(training_scores.isfinite().all().item<bool>());
    EXPECT_TRUE(
        score->compute_scores(make_clustered_result(at::arange(5))).isfinite().all().item<bool>());
  }
}

/// Returns the element count of the largest tensor that an operator returns in `function`.
int64_t measure_max_tensor_size(const std::function<void()>& function) {
  static int64_t max_size = 0;  // the callback cannot capture
  const auto record_outputs = [](const at::RecordFunction& op, at::ObserverContext* /*context*/) {
    for (const c10::IValue& output : op.outputs()) {
      if (output.isTensor()) max_size = std::max(max_size, output.toTensor().numel());
    }
  };
  const auto callback_handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(nullptr, record_outputs).needsOutputs(true));
  function();
  at::removeCallback(callback_handle);
  return std::exchange(max_size, 0);
}

TEST_P(OutputScoreTest, MemoryIsLinearInClassCount) {
  constexpr int64_t kClassCount = 60;
  constexpr int64_t kClipCount = 2 * kClassCount;
  const InferenceResult result = make_inference_result(
      {at::randn({kClipCount, kWidth}), at::randn({kClipCount, kWidth})},
      at::randn({kClipCount, kClassCount}), at::arange(kClipCount) % kClassCount);
  const int64_t max_size = measure_max_tensor_size([&] {
    score->fit_and_score(result, at::arange(kClipCount) / kClassCount);
    std::ignore = score->compute_scores(result);
  });
  EXPECT_GT(max_size, 0);
  EXPECT_LE(max_size, 2 * kClipCount * kClassCount);
}

TEST_P(OutputScoreTest, RejectsCorruptState) {
  const InferenceResult result = make_clustered_result(at::arange(30) % 3);
  score->fit_and_score(result, at::arange(30) % 5);
  const torch_utils::StateDict valid_state = score->state;
  for (const auto& [name, value] : valid_state) {
    for (const Tensor& corrupt_tensor : {Tensor(), value.unsqueeze(0), value.to(at::kLong),
                                         value.dim() > 0 ? value.slice(0, 0, 0) : at::zeros({0})}) {
      score->state = valid_state;
      score->state[name] = corrupt_tensor;
      if (!corrupt_tensor.defined()) score->state.erase(name);
      EXPECT_THAT(capture_user_error([&] { std::ignore = score->compute_scores(result); }),
                  HasSubstr("score." + name));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, OutputScoreTest, ::testing::ValuesIn(list_score_names(false)),
                         [](const auto& test_info) { return test_info.param; });

class ScoreTest : public ::testing::TestWithParam<std::string> {
 protected:
  static inference::Model make_fitted_model(std::string_view method_name, at::Device device,
                                            int fold_count = 1) {
    return make_small_model(
        make_small_config({"score.name=" + GetParam(), fmt::format("method.name={}", method_name),
                           "model.feed_forward=32", fmt::format("train.folds={}", fold_count)}),
        device);
  }

  static Tensor compute_scores(const inference::Model& model, const Tensor& clip_indices) {
    return inference::average_scores(
        model, inference::run_ensemble(model, get_small_data().test.clips.select(clip_indices)));
  }
};

TEST_P(ScoreTest, IsInvariantToBatchCompositionAndOrder) {
  for (const auto& method_type : openset::get_method_types()) {
    const inference::Model model = make_fitted_model(method_type.name, get_test_devices().back());
    const Tensor all_scores = compute_scores(model, at::arange(8));
    EXPECT_EQ(all_scores.scalar_type(), at::kDouble);
    EXPECT_GT(all_scores.max().item<double>(), all_scores.min().item<double>()) << method_type.name;
    for (const Tensor& clip_indices : {at::tensor({6L}), at::tensor({7L, 2L, 4L})}) {
      EXPECT_TRUE(
          is_close(compute_scores(model, clip_indices), all_scores.index({clip_indices}), 1e-3))
          << method_type.name;
    }
  }
}

TEST_P(ScoreTest, SavesAndLoads) {
  for (const at::Device device : get_test_devices()) {
    const inference::Model model = make_fitted_model("ead", device, 2);
    const TempDir directory;
    inference::save_model(model, directory.get_path() / "model");
    const inference::Model loaded_model =
        inference::load_model(directory.get_path() / "model", device);
    EXPECT_TRUE(is_close(compute_scores(loaded_model, at::arange(8)),
                         compute_scores(model, at::arange(8))));
    EXPECT_EQ(loaded_model.threshold, model.threshold);
  }
}

TEST_P(ScoreTest, SelectedRowsMatchFullResult) {
  const inference::Model model = make_fitted_model("softmax", at::kCPU);
  const InferenceResult result =
      inference::run_ensemble(model, get_small_data().test.clips.slice(0, 8))[0];
  const InferenceResult selected_result =
      result.select(at::tensor({7L, 2L, 4L})).select(at::tensor({2L, 0L}));
  const Tensor clip_indices = at::tensor({4L, 7L});
  const openset::Score& score = *model.members[0].score;
  EXPECT_TRUE(at::equal(selected_result.get_labels(), result.clips.labels.index({clip_indices})));
  EXPECT_TRUE(is_close(score.compute_scores(selected_result),
                       score.compute_scores(result).index({clip_indices}), 1e-3));
}

INSTANTIATE_TEST_SUITE_P(, ScoreTest, ::testing::ValuesIn(list_score_names(true)),
                         [](const auto& test_info) { return test_info.param; });

TEST(McDropout, MatchesTrainingModeMutualInformationForEveryBackbone) {
  for (const auto& backbone_type : models::get_backbone_types()) {
    std::vector<std::string> overrides = {fmt::format("model.name={}", backbone_type.name),
                                          "method.name=softmax", "method.dropout=0.1"};
    // Disable frame sampling and the action head, which also use the generator in training.
    const ConfigNode resolved_config = make_small_config(overrides).resolved_settings;
    if (resolved_config.find("model.sampled_frames"))
      overrides.emplace_back("model.sampled_frames=6");
    if (resolved_config.find("model.action_loss_weight"))
      overrides.emplace_back("model.action_loss_weight=0");
    openset::Network network = make_small_network(make_small_config(overrides));
    const batching::ClipTensors clips = get_small_data().train.clips;
    torch_utils::seed_generators(0);
    const Tensor probabilities =
        network(clips.select(at::full({10}, 4))).head_output.logits.to(at::kDouble).softmax(1);
    const Tensor expected = at::special_entr(probabilities.mean(0)).sum() -
                            at::special_entr(probabilities).sum(1).mean();
    EXPECT_TRUE(
        is_close(make_score({"name=mc_dropout"})->compute_scores({network, clips.slice(4, 1)})[0],
                 expected, 1e-3, 0))
        << backbone_type.name
        << " may have dropout in a module that is_dropout_module does not list";
  }
}

TEST(McDropout, RestoresNetworkModeAndGeneratorState) {
  openset::Network network = make_small_network(make_small_config());
  const batching::ClipTensors clips = get_small_data().test.clips.slice(0, 2);
  const Tensor logits = network->run_inference(clips).logits;
  torch_utils::seed_generators(5);
  const Tensor expected_sample = at::rand({3});
  torch_utils::seed_generators(5);
  std::ignore = make_score({"name=mc_dropout"})->compute_scores({network, clips});
  EXPECT_TRUE(at::equal(at::rand({3}), expected_sample));
  EXPECT_TRUE(at::equal(network->run_inference(clips).logits, logits));
}

TEST(McDropout, RejectsStochasticNetworkWithoutDropout) {
  const auto network =
      make_small_network(make_small_config({"model.dropout=0", "method.name=bnn_svi"}));
  EXPECT_THAT(
      capture_user_error([&] {
        make_score({"name=mc_dropout"})->validate_network(network, get_small_data().train.clips);
      }),
      HasSubstr("this model has none"));
}

}  // namespace
}  // namespace osgar::testing
