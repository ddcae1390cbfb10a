#include "osgar/openset/network.h"

#include <ATen/record_function.h>

#include <csignal>
#include <set>

#include "base/signals.h"
#include "ops/dispatch.h"
#include "run/backend_check.h"
#include "support/networks.h"

// These tests run for every compatible pair of a registered backbone and a registered method.

namespace osgar::testing {
namespace {

using StringList = std::vector<std::string>;

std::vector<StringList> list_network_overrides() {
  std::vector<StringList> override_lists = {
      {"model.division=position", "method.fusion=max"},
      {"model.division=feature", "method.fusion=sum"},
      {"model.division=centered_similarity", "method.scales=subgroup,group",
       "features.motion=false"},
      {"model.name=tracks", "features.relative=true"},
      {"model.feed_forward=1032", "method.fused_loss_weight=0"},
      {"method.name=dear", "method.debias=true", "method.dropout=0.5"}};
  for (const auto& backbone_type : models::get_backbone_types()) {
    for (const auto& method_type : openset::get_method_types()) {
      const StringList overrides = {fmt::format("model.name={}", backbone_type.name),
                                    fmt::format("method.name={}", method_type.name)};
      ConfigSection default_section(ConfigNode{});
      if (method_type.name != "ead" || backbone_type.configure(default_section).scales.size() > 1) {
        override_lists.push_back(overrides);
      }
    }
  }
  return override_lists;
}

class NetworkTest : public ::testing::TestWithParam<StringList> {
 protected:
  static run::Config make_config(StringList overrides = {}) {
    overrides.insert(overrides.end(), GetParam().begin(), GetParam().end());
    return make_small_config(overrides);
  }

  static run::Config make_augmented_config() {
    return make_config({"train.epochs=2", "train.clip_norm=5", "augment.flip=0.5",
                        "augment.shift=0.1", "augment.scale=0.1", "augment.stretch=0.1",
                        "augment.trim=0.1", "augment.drop_person=0.2"});
  }

  /// Returns the config without dropout, whose masks differ between back ends.
  static run::Config make_deterministic_config() {
    ConfigNode config =
        run::remove_dropout(make_config({"train.weight_decay=0"})).resolved_settings;
    if (const ConfigNode* width_node = config.find("model.feed_forward");
        width_node != nullptr && width_node->text == "1024") {
      config.set("model.feed_forward", ConfigNode::make_scalar("64"));  // the emulator is slow
    }
    return run::read_config(config);
  }

  static void expect_outputs_close(const openset::NetworkOutputs& actual,
                                   const openset::NetworkOutputs& expected) {
    EXPECT_TRUE(is_close(actual.logits, expected.logits, 1e-4, 1e-5));
    EXPECT_TRUE(is_close(actual.score, expected.score, 1e-4, 1e-6));
    for (size_t i = 0; i < actual.features.size(); ++i) {
      EXPECT_TRUE(is_close(actual.features[i], expected.features[i], 1e-4)) << i;
    }
  }

  batching::ClipTensors clips = get_small_data().test.clips.slice(0, 10);
};

TEST_P(NetworkTest, OverfitsOneBatch) {
  // The linear backbone trains at the learning rate of its recipes.
  const double learning_rate = GetParam()[0] == "model.name=statistics" ? 2e-2 : 2e-3;
  for (const at::Device device : get_test_devices()) {
    openset::Network network = make_small_network(make_config(), device);
    train::TrainingStep step = make_training_step(network, make_config());
    const batching::ClipTensors batch = get_small_data().train.clips.slice(0, 8);
    bool is_overfitted = false;
    for (int iteration = 0; iteration < 40 && !is_overfitted; ++iteration) {
      for (int i = 0; i < 5; ++i)
        step.train_on_indices(at::arange(8),
                              {learning_rate, 0.5, static_cast<uint64_t>(5 * iteration + i)});
      is_overfitted = at::equal(network->run_inference(batch).logits.argmax(1), batch.labels);
    }
    EXPECT_TRUE(is_overfitted) << device;
  }
}

TEST_P(NetworkTest, OutputsAreInvariantToBatchCompositionAndPadding) {
  for (const at::Device device : get_test_devices()) {
    openset::Network network = make_small_network(make_config(), device);
    const openset::NetworkOutputs batch_outputs = network->run_inference(clips);
    for (int64_t i = 0; i < 5; ++i) {  // clip i has i + 1 people
      const openset::NetworkOutputs row_outputs{.logits = batch_outputs.logits.slice(0, i, i + 1),
                                                .score = batch_outputs.score.slice(0, i, i + 1)};
      expect_outputs_close(row_outputs, network->run_inference(clips.slice(i, 1)));
    }
    // The CPU kernels omit the row of an absent person; the reference must mask that row.
    const ops::ReferenceBackendGuard reference_guard;
    expect_outputs_close(batch_outputs, network->run_inference(clips));
  }
}

TEST_P(NetworkTest, SavesAndLoadsOnAnyDevice) {
  for (const at::Device device : get_test_devices()) {
    const inference::Model model = make_small_model(make_config(), device);
    openset::Network network = model.members[0].network;
    make_training_step(network, make_config()).train_on_indices(at::arange(8), {});
    const TempDir directory;
    inference::save_model(model, directory.get_path() / "model");
    for (const at::Device load_device : get_test_devices()) {
      inference::Model loaded_model =
          inference::load_model(directory.get_path() / "model", load_device);
      expect_outputs_close(loaded_model.members[0].network->run_inference(clips),
                           network->run_inference(clips));
      EXPECT_EQ(loaded_model.threshold, model.threshold);
      EXPECT_EQ(loaded_model.class_names, model.class_names);
    }
  }
}

TEST_P(NetworkTest, ResumedTrainingIsBitIdentical) {
  for (const at::Device device : get_test_devices()) {
    const TempDir directory;
    const auto train_network = [&](const char* checkpoint_name, bool is_interrupted) {
      train::TrainingJob job{make_small_network(make_augmented_config(), device),
                             make_small_training_set(device), make_augmented_config().train, 3,
                             directory.get_path() / checkpoint_name};
      int checkpoint_count = 0;
      job.on_checkpoint = [&](const train::History&) {
        if (is_interrupted && ++checkpoint_count == 2) std::raise(SIGINT);
      };
      train::fit_networks({job}, {.checkpoint_seconds = is_interrupted ? 0 : 1e9});
      return job.network->get_state_dict();
    };
    const torch_utils::StateDict expected = train_network("uninterrupted", false);
    EXPECT_THROW(train_network("resumed", true), InterruptedError);
    EXPECT_THROW(train_network("resumed", true), InterruptedError);
    for (const auto& [name, value] : train_network("resumed", false))
      EXPECT_TRUE(value.equal(expected.at(name))) << name << " on " << device;
  }
}

TEST_P(NetworkTest, CudaKernelsMatchReferenceInLossAndGradients) {
  const run::Config config = make_deterministic_config();
  for_each_cuda_backend([&](at::Device device) {
    // At learning rate 0, Adam's first moments are a fixed weighted sum of the steps' gradients.
    const auto run_steps = [&](train::Precision precision) {
      train::TrainingStep step =
          make_training_step(make_small_network(config, device), config, precision);
      step.train_on_indices(at::tensor({0L, 1L, 3L, 4L}), {.progress = 0.5, .seed = 1});
      if (device.is_cuda())
        step.train_on_indices(at::tensor({2L, 5L, 8L, 9L}), {.progress = 0.5, .seed = 2});
      return std::pair(step.take_metric_sums(),
                       torch_utils::extract_by_prefix(step.get_state_dict(), "adam.mean."));
    };
    const auto [expected_sums, expected_gradients] = [&] {
      const ops::ReferenceBackendGuard reference_guard;
      return run_steps(train::Precision::kFloat32);
    }();
    double max_norm = 0;
    for (const auto& [name, gradient] : expected_gradients)
      max_norm = std::max(max_norm, gradient.norm().item<double>());
    const auto [sums, gradients] = run_steps(train::Precision::kFloat32);
    // HSIC is a small difference of terms near 1, so its float32 error is absolute.
    for (const auto& [name, sum] : expected_sums) {
      EXPECT_NEAR(sums.at(name), sum,
                  1e-4 * std::abs(sum) + (name.starts_with("hsic") ? 2e-5 : 1e-6))
          << name;
    }
    // Some gradients are zero in exact arithmetic, hence the absolute tolerance.
    for (const auto& [name, gradient] : expected_gradients)
      EXPECT_TRUE(is_close(gradients.at(name), gradient, 1e-3, 1e-6 * max_norm)) << name;

    if (!ops::supports_bfloat16(device)) return;
    const auto [bfloat16_sums, bfloat16_gradients] = run_steps(train::Precision::kBfloat16);
    EXPECT_NEAR(bfloat16_sums.at("loss"), expected_sums.at("loss"),
                0.03 * expected_sums.at("loss"));
    for (const auto& [name, gradient] : expected_gradients)
      EXPECT_TRUE(is_close(bfloat16_gradients.at(name), gradient, 0.3, 0.05 * max_norm))
          << name << " in bfloat16";
  });
}

TEST_P(NetworkTest, CudaKernelsMatchReferenceInInference) {
  const openset::NetworkOutputs expected =
      make_small_network(make_deterministic_config())->run_inference(clips.slice(0, 3));
  for_each_cuda_backend([&](at::Device device) {
    openset::Network network = make_small_network(make_deterministic_config(), device);
    for (int64_t i = 1; i < 3; ++i)
      expect_outputs_close(network->run_inference(clips.slice(i, 1)),
                           expected.select(at::tensor({i})));
  });
}

/// Returns each operator that `function` calls, with its input shapes and scalar values. Operators
/// nested in the fused Adam are omitted, since it is one kernel on a GPU.
StringList trace_operators(const std::function<void()>& function) {
  static StringList operator_calls;
  static bool is_in_adam = false;
  const auto callback_handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(
          [](const at::RecordFunction& op) -> std::unique_ptr<at::ObserverContext> {
            if (is_in_adam) return nullptr;
            std::ostringstream call;
            call << op.name();
            is_in_adam = call.str() == "aten::_fused_adam_";
            for (const c10::IValue& input : op.inputs()) {
              if (input.isTensor() && input.toTensor().defined()) {
                call << ' ' << input.toTensor().sizes();
              }
              if (input.isScalar()) call << ' ' << input;
            }
            operator_calls.push_back(call.str());
            return nullptr;
          },
          [](const at::RecordFunction& op, at::ObserverContext*) {
            if (std::string_view(op.name()) == "aten::_fused_adam_") is_in_adam = false;
          })
          .needsInputs(true));
  function();
  at::removeCallback(callback_handle);
  return std::exchange(operator_calls, {});
}

TEST_P(NetworkTest, StepIsCapturableAsCudaGraph) {
  const ops::ReferenceBackendGuard reference_guard;
  train::TrainingStep step =
      make_training_step(make_small_network(make_augmented_config()), make_augmented_config());
  const auto trace_step = [&](const Tensor& clip_indices, double progress) {
    return trace_operators(
        [&] { step.train_on_indices(clip_indices, {1e-3 * (1 - progress), progress}); });
  };
  trace_step(at::arange(4), 0);
  const StringList first_trace =
      trace_step(at::tensor({0L, 5L, 10L, 1L}), 0.1);  // mostly one person
  EXPECT_GT(first_trace.size(), 100);
  const StringList second_trace = trace_step(at::tensor({4L, 9L, 3L, 2L}), 0.7);
  ASSERT_EQ(first_trace.size(), second_trace.size());
  for (size_t i = 0; i < first_trace.size(); ++i) ASSERT_EQ(first_trace[i], second_trace[i]);
  const std::set<std::string> host_read_operators = {
      "aten::_local_scalar_dense", "aten::nonzero",  "aten::equal",
      "aten::masked_select",       "aten::_unique2", "aten::bincount"};
  for (const std::string& call : first_trace) {
    EXPECT_FALSE(host_read_operators.contains(call.substr(0, call.find(' ')))) << call;
  }
}

TEST_P(NetworkTest, GraphReplayMatchesEagerExecution) {
  if (get_test_devices().size() == 1) GTEST_SKIP() << "requires a GPU";
  const auto train_and_infer = [&](bool use_graphs) {
    ops::get_dispatch_options().use_cuda_graphs = use_graphs;
    openset::Network network =
        make_small_network(make_augmented_config(), get_test_devices().back());
    train::TrainingStep step =
        make_training_step(network, make_augmented_config(), train::Precision::kAuto);
    for (int64_t i = 0; i < 14; ++i) network->run_inference(clips.slice(i % 5, 2));
    for (int64_t i = 0; i < 6; ++i)
      step.train_on_indices(at::arange(i, i + 4 - i % 2),
                            {1e-3 / static_cast<double>(1 + i), 0, static_cast<uint64_t>(i)});
    EXPECT_EQ(step.is_captured(4), use_graphs);
    EXPECT_EQ(step.is_captured(3), use_graphs);
    torch_utils::StateDict final_state = step.get_state_dict();
    final_state["score"] =
        network->run_inference(clips.slice(7, 2)).score;  // uses the updated weights
    return final_state;
  };
  const torch_utils::StateDict expected = train_and_infer(false);
  for (const auto& [name, value] : train_and_infer(true))
    EXPECT_TRUE(value.equal(expected.at(name))) << name;
}

INSTANTIATE_TEST_SUITE_P(, NetworkTest, ::testing::ValuesIn(list_network_overrides()),
                         [](const auto& test_info) {
                           const auto get_value = [&](size_t i) {
                             return test_info.param[i].substr(test_info.param[i].find('=') + 1);
                           };
                           std::string name = get_value(0) + "_" + get_value(1);
                           std::ranges::replace(name, ',', '_');
                           return name;
                         });

}  // namespace
}  // namespace osgar::testing
