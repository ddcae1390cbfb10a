#include <csignal>

#include "base/signals.h"
#include "emulator/emulator.h"
#include "support/networks.h"
#include "train/ensemble_scheduler.h"
#include "train/history_files.h"

namespace osgar::testing {
namespace {

TEST(LearningRateSchedule, DefaultDropsLearningRateAfterFortyEpochs) {
  const train::LearningRateSchedule default_schedule;
  EXPECT_DOUBLE_EQ(default_schedule.get_learning_rate(40 * 7 - 1, 7, 100), 1e-3);
  EXPECT_DOUBLE_EQ(default_schedule.get_learning_rate(int64_t{40} * 7, 7, 100), 1e-4);
}

TEST(LearningRateSchedule, CosineWarmsUpAndDecaysToZero) {
  const train::LearningRateSchedule cosine_schedule{
      .learning_rate = 1, .type = train::ScheduleType::kCosine, .warmup_fraction = 0.1};
  EXPECT_DOUBLE_EQ(cosine_schedule.get_learning_rate(0, 10, 10), 0.1);
  EXPECT_DOUBLE_EQ(cosine_schedule.get_learning_rate(50, 10, 10), 0.5);
  EXPECT_LT(cosine_schedule.get_learning_rate(99, 10, 10), 1e-3);
}

TEST(FitNetworks, HandlesSignalDuringFinalCheckpoint) {
  const run::Config config = make_small_config({"train.epochs=1"});
  const TempDir directory;
  train::TrainingJob job{make_small_network(config), make_small_training_set(at::kCPU),
                         config.train, 0, directory.get_path() / "checkpoint"};
  job.on_checkpoint = [](const train::History&) { std::raise(SIGINT); };
  EXPECT_THROW(train::fit_networks({job}, {.checkpoint_seconds = 1e9}), InterruptedError);
}

std::vector<train::TrainingJob> make_ensemble_jobs(const run::Config& config, at::Device device,
                                                   const TempDir& directory) {
  std::vector<train::TrainingJob> jobs;
  for (int64_t i = 0; i < 3; ++i) {
    jobs.push_back({make_small_network(config, device), make_small_training_set(device),
                    config.train, static_cast<uint64_t>(i),
                    directory.get_path() / std::to_string(i), at::arange(i, 11 + 3 * i)});
  }
  return jobs;
}

TEST(FitNetworks, WeightsAreIndependentOfParallelCount) {
  for (const auto& [backbone_name, method_name] :
       {std::pair("tracks", "softmax"), {"osgar", "ead"}, {"dfwsgar", "bnn_svi"}}) {
    const run::Config config = make_small_config(
        {fmt::format("model.name={}", backbone_name), fmt::format("method.name={}", method_name),
         "model.dropout=0.2", "train.epochs=3", "augment.trim=0.1"});
    for (const at::Device device : get_test_devices()) {
      const auto train_ensemble = [&](std::optional<int64_t> parallel_count) {
        const TempDir directory;
        const auto jobs = make_ensemble_jobs(config, device, directory);
        train::fit_networks(jobs, {.parallel_count = parallel_count});
        torch_utils::StateDict weights;
        for (const auto& job : jobs)
          torch_utils::insert_with_prefix(weights, std::to_string(job.seed),
                                          job.network->get_state_dict());
        return weights;
      };
      const torch_utils::StateDict expected = train_ensemble(1);
      for (const auto& [name, value] : train_ensemble(std::nullopt))
        EXPECT_TRUE(value.equal(expected.at(name)))
            << backbone_name << " " << name << " on " << device;
    }
  }
}

TEST(FitNetworks, ResumedEnsembleReportsHistoryOfQueuedNetworks) {
  const TempDir directory;
  auto jobs = make_ensemble_jobs(make_small_config({"model.name=tracks", "train.epochs=50"}),
                                 at::kCPU, directory);
  jobs[2].on_checkpoint = [](const train::History&) { std::raise(SIGINT); };
  EXPECT_THROW(train::fit_networks(jobs, {.checkpoint_seconds = 0}), InterruptedError);
  int64_t reported_step_count = 0;
  jobs[0].on_checkpoint = jobs[2].on_checkpoint;
  jobs[2].on_checkpoint = [&](const train::History& history) {
    reported_step_count = history.step_count;
  };
  EXPECT_THROW(train::fit_networks(jobs, {.checkpoint_seconds = 0, .parallel_count = 1}),
               InterruptedError);
  EXPECT_GT(reported_step_count, 0);
}

TEST(FitNetworks, RestoresGeneratorState) {
  const TempDir directory;
  const auto jobs = make_ensemble_jobs(make_small_config({"train.epochs=1"}), at::kCPU, directory);
  const Tensor expected_state = torch_utils::get_generator(at::kCPU).get_state();
  train::fit_networks({jobs[0]});
  EXPECT_TRUE(torch_utils::get_generator(at::kCPU).get_state().equal(expected_state));
}

TEST(EnsembleScheduler, SerializesNetworksThatUseDefaultGenerator) {
  const TempDir directory;
  const auto get_parallel_limit = [&](const char* model_override) {
    const auto jobs = make_ensemble_jobs(
        make_small_config({model_override, "method.name=softmax", "model.dropout=0.2"}), at::kCPU,
        directory);
    return train::EnsembleScheduler(jobs, std::nullopt).get_parallel_limit();
  };
  const int thread_count = at::get_num_threads();
  EXPECT_EQ(get_parallel_limit("model.name=tracks"), 3);
  EXPECT_EQ(get_parallel_limit("model.name=dfwsgar"), 1);
  EXPECT_EQ(at::get_num_threads(), thread_count);
}

TEST(TensorBoardEvents, AreAppendOnlyDuringConcurrentTraining) {
  std::vector<train::History> histories(2);
  std::string previous_events;
  for (const size_t network_index : {1, 0, 1, 0, 1}) {
    histories[network_index].epochs.push_back({{"loss", 1}, {"seconds", 2}});
    histories[0].is_complete = histories[0].epochs.size() == 2;
    const std::string events = train::format_tensorboard_events(histories, 0);
    EXPECT_TRUE(events.starts_with(previous_events));
    previous_events = events;
  }
  EXPECT_THAT(previous_events, HasSubstr("loss/network 1"));
}

TEST(TrainingStep, RecommendedRecipeHasExpectedKernelLaunchCount) {
  const run::Config config = make_small_config(
      {"model.name=tracks", "method.name=softmax", "features.relative=true", "augment.trim=0.1"});
  const EmulatorGuard emulator_guard;
  train::TrainingStep step = make_training_step(make_small_network(config), config);
  const int64_t initial_launch_count = EmulatorGuard::get_launch_count();
  step.train_on_indices(at::arange(4), {});
  EXPECT_EQ(EmulatorGuard::get_launch_count() - initial_launch_count, 26);
}

TEST(CudaGraphRunner, RunsUncapturableFunctionEagerly) {
  for (const at::Device device : get_test_devices()) {
    int64_t call_count = 0;
    torch_utils::CudaGraphRunner runner(device, /*warm_up_count=*/1, /*is_enabled=*/true);
    for (int i = 0; i < 4; ++i)
      runner.run([&] { call_count += at::rand({1}, device).ge(0).sum().item<int64_t>(); });
    EXPECT_FALSE(runner.is_captured());
    EXPECT_EQ(call_count, 4);
  }
}

}  // namespace
}  // namespace osgar::testing
