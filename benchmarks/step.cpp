// Times a training step or inference on random keypoints or images. scripts/benchmark.py compares
// the result with the PyTorch reference.
//
//   osgar_benchmark CONFIG [key=value...] [bench.people=12] [bench.infer=true] [bench.steps=5]
//
// step_ms is the median of bench.steps measurements. On a GPU, each measurement of training queues
// 20 steps between synchronizations, as training itself does not wait for the device.
// bench.models is the number of networks trained in parallel; step_ms is then per network.
// bench.person_counts lists person counts that the clips cycle through; by default, bench.people.
// bench.count_flops=true counts the FLOPs of a training step instead of timing it.
// bench.read=true loads the config's dataset and computes its features; the caller times it.

#include <ATen/ATen.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/overrides.h"
#include "ops/dispatch.h"
#include "run/config_files.h"
#include "run/data.h"
#include "timing.h"
#include "torch_utils/allocator.h"
#include "torch_utils/precision.h"
#include "torch_utils/random.h"
#include "train/ensemble_scheduler.h"

namespace osgar {
namespace {

struct BenchmarkConfig {
  int64_t slot_count = 12;
  std::vector<int64_t> person_counts;
  int64_t measurement_count = 5;
  int64_t model_count = 1;
  bool is_inference = false;
  bool counts_flops = false;
  bool reads_data = false;
};

BenchmarkConfig read_benchmark_config(ConfigSection section) {
  BenchmarkConfig bench_config;
  section.read("people", bench_config.slot_count, make_closed_range(1, data::kMaxPersonCount));
  bench_config.person_counts = {bench_config.slot_count};
  section.read("person_counts", bench_config.person_counts,
               make_closed_range(1, static_cast<double>(bench_config.slot_count)));
  section.read("steps", bench_config.measurement_count, make_range_at_least(1));
  section.read("models", bench_config.model_count, make_closed_range(1, openset::kMaxNetworkCount));
  section.read("infer", bench_config.is_inference);
  section.read("count_flops", bench_config.counts_flops);
  section.read("read", bench_config.reads_data);
  section.check_no_unread_keys();
  return bench_config;
}

batching::ClipTensors make_random_clips(int64_t clip_count, const models::InputShape& shape,
                                        std::span<const int64_t> person_counts) {
  const int64_t slot_count = shape.max_person_count;
  const at::Tensor keypoints =
      600 * at::rand({clip_count, slot_count, 1, 1, 2}) +
      30 * at::randn({clip_count, slot_count, 1, shape.layout.size(), 2}) +
      3 * at::randn({clip_count, slot_count, shape.frame_count, shape.layout.size(), 2});
  const at::Tensor actions = at::randint(shape.action_count, {clip_count, slot_count}, at::kLong);
  for (int64_t b = 0; b < clip_count; ++b) {
    keypoints[b].slice(0, person_counts[b % person_counts.size()]).fill_(data::kMissing);
    actions[b].slice(0, person_counts[b % person_counts.size()]).fill_(-1);
  }
  return {keypoints, at::full({clip_count, 2}, 720.0F),
          at::randint(shape.class_count, {clip_count}, at::kLong), actions};
}

/// Truncates `clips` to `frame_count` frames, and adds random RGB images of `image_size`.
void add_images(batching::ClipTensors& clips, int64_t frame_count, data::ImageSize image_size) {
  clips.keypoints = clips.keypoints.slice(2, 0, frame_count).contiguous();
  clips.images = at::randint(
      256, {clips.size(), clips.keypoints.size(2), image_size.height, image_size.width, 3},
      clips.keypoints.options().dtype(at::kByte));
}

/// Returns the GFLOP of the dense GEMMs in `workload`, counted as PyTorch counts them.
double count_dense_gigaflops(const std::function<void()>& workload) {
  static double flop_count = 0;
  const auto callback_handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback([](const at::RecordFunction& op)
                                     -> std::unique_ptr<at::ObserverContext> {
        const std::string_view op_name = op.name();
        if (op_name == "aten::mm" || op_name == "aten::bmm" || op_name == "aten::addmm" ||
            op_name == "aten::baddbmm") {
          const size_t left_index = op_name.find("add") == std::string_view::npos ? 0 : 1;
          flop_count += 2.0 * static_cast<double>(op.inputs()[left_index].toTensor().numel() *
                                                  op.inputs()[left_index + 1].toTensor().size(-1));
        }
        return nullptr;
      }).needsInputs(true));
  workload();
  at::removeCallback(callback_handle);
  return flop_count / 1e9;
}

nlohmann::json read_data(const run::Config& config) {
  const run::OpenSetData data = run::load_open_set_data(config);
  batching::Features features(config.model.network_spec.feature_config);
  features->fit(data.train.clips);
  features->fit(data.test.clips);
  return {{"clips", data.train.clips.size() + data.test.clips.size()}};
}

/// Returns jobs that each train a new network on random clips, for `step_count` + 1 steps.
std::vector<train::TrainingJob> make_jobs(const run::Config& config,
                                          const BenchmarkConfig& bench_config, at::Device device,
                                          int64_t step_count) {
  torch_utils::seed_generators(config.seed, device);
  const bool uses_rgb = config.model.get_backbone().input_spec.uses_rgb();
  const models::InputShape shape{data::get_named_layout(uses_rgb ? "box" : "coco17"),
                                 config.data.frame_count, bench_config.slot_count, 6, 9};
  const int64_t batch_size = config.train.batch_size;
  const batching::ClipTensors clips =
      make_random_clips(batch_size, shape, bench_config.person_counts).to(device);
  std::vector<train::TrainingJob> jobs;
  for (int64_t i = 0; i < bench_config.model_count; ++i) {
    train::TrainingJob job{openset::Network(config.model.network_spec, shape),
                           {clips, shape.layout, {"a", "b", "c", "d", "e", "f"}},
                           config.train,
                           static_cast<uint64_t>(i)};
    job.clip_indices = at::arange(batch_size).repeat(step_count + 1);
    // Training soon leaves most ReLUs inactive, which makes a CPU step cheaper. At a learning rate
    // of 0, every step costs as much as the first.
    job.config.schedule.learning_rate = 0;
    job.network->to(device);
    job.network->features->fit(clips);
    if (uses_rgb)
      add_images(job.training_set.clips, job.network->backbone->get_training_frame_count(),
                 config.data.image_size.value_or(data::ImageSize{224, 224}));
    jobs.push_back(std::move(job));
  }
  return jobs;
}

nlohmann::json run_benchmark(const run::Config& config, const BenchmarkConfig& bench_config) {
  const run::RuntimeGuard runtime_guard(config.runtime);
  const at::Device device = runtime_guard.get_device();
  if (bench_config.reads_data) return read_data(config);
  ops::DispatchOptions& dispatch_options = ops::get_dispatch_options();
  dispatch_options.force_reference |= bench_config.counts_flops;
  dispatch_options.use_cuda_graphs &=
      !config.model.get_backbone().input_spec.uses_rgb();  // as in training
  const int64_t warm_up_count =
      device.is_cuda() && bench_config.is_inference ? 20 : 4;  // includes the capture
  const int64_t queue_length = device.is_cuda() || bench_config.model_count > 1 ? 20 : 1;
  const std::vector<train::TrainingJob> jobs =
      make_jobs(config, bench_config, device,
                (warm_up_count + bench_config.measurement_count) * queue_length);
  nlohmann::json result = {{"backend", ops::describe_backend(device)},
                           {"models", bench_config.model_count}};
  result["parameters"] = jobs[0].network->count_parameters();

  if (bench_config.is_inference) {  // from clips on the host to results on the host
    const torch_utils::AutocastGuard autocast_guard(config.train.precision ==
                                                    train::Precision::kBfloat16);
    batching::ClipTensors clips = jobs[0].training_set.clips;
    if (!clips.images.defined()) clips = clips.to(at::kCPU);
    const auto run_networks = [&] {
      for (const train::TrainingJob& job : jobs) job.network.ptr()->run_inference(clips);
    };
    result["step_ms"] = measure_median_milliseconds(run_networks, warm_up_count,
                                                    bench_config.measurement_count, device) /
                        static_cast<double>(bench_config.model_count);
    return result;
  }
  train::EnsembleScheduler scheduler(jobs, bench_config.model_count);
  std::vector<std::unique_ptr<train::Trainer>> owned_trainers;
  std::vector<train::Trainer*> trainers;
  for (const train::TrainingJob& job : jobs)
    trainers.push_back(owned_trainers.emplace_back(std::make_unique<train::Trainer>(job)).get());
  int64_t step_count = 0;
  const auto run_steps = [&] {
    scheduler.run_steps(trainers, INFINITY, step_count += queue_length);
  };
  if (bench_config.counts_flops)
    return {{"gflop", count_dense_gigaflops([&] { trainers[0]->run_step(); })}};
  result["step_ms"] = measure_median_milliseconds(run_steps, warm_up_count,
                                                  bench_config.measurement_count, device) /
                      static_cast<double>(queue_length * bench_config.model_count);
  result["captured"] = trainers[0]->is_step_captured();
  return result;
}

}  // namespace
}  // namespace osgar

int main(int argc, char** argv) try {
  using namespace osgar;
  torch_utils::install_cpu_allocator();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  ConfigNode config_node = run::load_config(arguments.at(0));
  config_node.set("data.format", ConfigNode::make_scalar("simulated"));
  config_node.merge(parse_overrides(std::span(arguments).subspan(1)));
  const BenchmarkConfig bench_config =
      read_benchmark_config(ConfigSection(config_node).get_section("bench"));
  config_node.erase("bench");
  fmt::print("{}\n", run_benchmark(run::read_config(config_node), bench_config).dump());
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
