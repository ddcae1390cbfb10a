#include "osgar/inference/recognizer.h"

#include <ATen/autocast_mode.h>

#include "inference/ensemble.h"
#include "support/networks.h"

namespace osgar::testing {
namespace {

/// The process-wide and thread-local LibTorch settings of a host program.
struct TorchSettings {
  bool allows_cublas_tf32 = at::globalContext().allowTF32CuBLAS();
  bool allows_cudnn_tf32 = at::globalContext().allowTF32CuDNN();
  bool is_deterministic = at::globalContext().deterministicAlgorithms();
  bool is_grad_enabled = at::GradMode::is_enabled();
  bool is_autocast_enabled = at::autocast::is_autocast_enabled(at::kCUDA);
  int thread_count = at::get_num_threads();

  bool operator==(const TorchSettings&) const = default;

  void apply_settings() const {
    at::globalContext().setAllowTF32CuBLAS(allows_cublas_tf32);
    at::globalContext().setAllowTF32CuDNN(allows_cudnn_tf32);
    at::globalContext().setDeterministicAlgorithms(is_deterministic, /*warn_only=*/false);
    at::GradMode::set_enabled(is_grad_enabled);
    at::autocast::set_autocast_enabled(at::kCUDA, is_autocast_enabled);
    at::set_num_threads(thread_count);
  }
};

/// Returns a window with one stationary person.
data::Window make_static_window(const models::InputShape& shape) {
  data::Window window{.track_ids = {0}};
  window.clip.width = 1280;
  window.clip.height = 720;
  data::Keypoints& keypoints = window.clip.people.emplace_back().keypoints;
  for (int64_t i = 0; i < shape.frame_count * shape.layout.size(); ++i) {
    const auto joint_index = static_cast<float>(i % shape.layout.size());
    keypoints.push_back({100 + joint_index, 200 + 5 * joint_index});
  }
  return window;
}

TEST(Recognizer, PreservesHostSettingsAndGeneratorState) {
  const TempDir directory;
  const std::filesystem::path path = directory.get_path() / "model";
  inference::save_model(make_small_model(make_small_config({"score.name=mc_dropout"})), path);
  const TorchSettings original_settings;
  for (const at::Device device : get_test_devices()) {
    for (const bool is_enabled : {false, true}) {
      const TorchSettings expected_settings{is_enabled, is_enabled, is_enabled,
                                            is_enabled, is_enabled, is_enabled ? 1 : 2};
      expected_settings.apply_settings();
      const Tensor cpu_state = torch_utils::get_generator(at::kCPU).get_state();
      const Tensor device_state = torch_utils::get_generator(device).get_state();

      const inference::Recognizer recognizer(path, device);
      const data::Window window = make_static_window(recognizer.model().shape);
      EXPECT_TRUE(recognizer.predict_window(window).has_prediction());

      EXPECT_TRUE(TorchSettings() == expected_settings) << is_enabled << " on " << device;
      EXPECT_TRUE(torch_utils::get_generator(at::kCPU).get_state().equal(cpu_state));
      EXPECT_TRUE(torch_utils::get_generator(device).get_state().equal(device_state));
    }
  }
  original_settings.apply_settings();
}

TEST(Ensemble, ReportsProgressThroughCallback) {
  const inference::Model model = make_small_model(make_small_config({"score.name=mc_dropout"}));
  std::vector<std::string> progress_reports;
  const auto on_progress = [&](std::string_view task, int64_t completed_count,
                               int64_t total_count) {
    progress_reports.push_back(fmt::format("{} {}/{}", task, completed_count, total_count));
  };
  const batching::ClipTensors clips = get_small_data().test.clips.slice(0, 2);
  inference::average_scores(model, inference::run_ensemble(model, clips, on_progress));
  EXPECT_THAT(progress_reports,
              ::testing::ElementsAre("evaluating 0/1", "evaluating 1/1", "MC dropout 0/2",
                                     "MC dropout 1/2", "MC dropout 2/2"));
}

}  // namespace
}  // namespace osgar::testing
