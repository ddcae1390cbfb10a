#include <mutex>

#include "batching/batch_loader.h"
#include "models/layers/transformer.h"
#include "openset/scores/builtin.h"
#include "osgar/base/error.h"
#include "osgar/openset/probability.h"
#include "torch_utils/precision.h"
#include "torch_utils/random.h"

namespace osgar::openset {
namespace {

using at::Tensor;

constexpr int64_t kMaxCalibrationClipCount = 1000;  // suffices for a quantile; scoring is slow

/// Returns true if the only effect of training mode on `module` is to enable dropout.
bool is_dropout_module(const torch::nn::Module& module) {
  return module.as<models::Mlp>() != nullptr || module.as<models::LayerNorm>() != nullptr ||
         module.as<models::SelfAttention>() != nullptr || module.as<models::Dropout>() != nullptr;
}

/// Enables a network's dropout. The destructor disables it, and restores the generator state.
class DropoutSampler {
 public:
  explicit DropoutSampler(Network network)
      : network_(std::move(network)), device_(network_->get_device()), generator_guard_(device_) {
    network_->eval();
    for (const auto& module : network_->modules())
      if (is_dropout_module(*module)) module->train();
  }
  ~DropoutSampler() { network_->eval(); }
  DropoutSampler(const DropoutSampler&) = delete;
  DropoutSampler& operator=(const DropoutSampler&) = delete;

  /// Returns [pass_count, 1, C]. The batch repeats one clip, so no other clip affects its masks.
  Tensor sample_logits(const batching::ClipTensors& clips, int64_t clip_index, int64_t pass_count) {
    const at::NoGradGuard no_grad;
    const torch_utils::CudaMathGuard math_guard(device_, /*allow_tf32=*/false);
    const batching::ClipTensors clip = batching::load_images(clips.slice(clip_index, 1));
    const Tensor repeat_indices = at::zeros({pass_count}, clip.labels.options());
    reset_generator();
    return network_(clip.select(repeat_indices).to(device_)).head_output.logits.unsqueeze(1);
  }

  /// Returns true if a forward pass on the first of `clips` consumes random numbers.
  bool uses_generator(const batching::ClipTensors& clips) {
    const Tensor initial_state = reset_generator().get_state();
    sample_logits(clips, 0, 1);
    return !at::equal(initial_state, torch_utils::get_generator(device_).get_state());
  }

 private:
  at::Generator reset_generator() {
    at::Generator generator = torch_utils::get_generator(device_);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(0);
    return generator;
  }

  Network network_;
  at::Device device_;
  torch_utils::GeneratorStateGuard generator_guard_;
};

class McDropout : public Score {
 public:
  explicit McDropout(int64_t pass_count) : pass_count_(pass_count) {}

  void validate_network(const Network& network, const batching::ClipTensors& clips) const override {
    if (DropoutSampler(network).uses_generator(clips)) return;
    throw_user_error(
        "score.name: mc_dropout requires dropout, but this model has none. Choose another score, "
        "or train with model.dropout above 0.");
  }

  Tensor fit_and_score(const InferenceResult& result, const Tensor& video_ids) override {
    fit(result, video_ids);
    return score_sample(result, std::min(result.clip_indices.numel(), kMaxCalibrationClipCount));
  }

  void fit(const InferenceResult& result, const Tensor& /*video_ids*/) override {
    validate_network(result.network, result.clips);
  }

  [[nodiscard]] Tensor compute_scores(const InferenceResult& result) const override {
    return score_sample(result, result.clip_indices.numel());
  }

 private:
  /// Returns the scores of `sample_count` uniformly spaced rows of `result`.
  [[nodiscard]] Tensor score_sample(const InferenceResult& result, int64_t sample_count) const {
    DropoutSampler sampler(result.network);
    std::vector<Tensor> logits;
    for (int64_t i = 0; i < sample_count; ++i) {
      if (result.on_progress) result.on_progress("MC dropout", i, sample_count);
      const Tensor index = result.clip_indices[i * result.clip_indices.numel() / sample_count];
      logits.push_back(sampler.sample_logits(result.clips, index.item<int64_t>(), pass_count_));
    }
    if (result.on_progress) result.on_progress("MC dropout", sample_count, sample_count);
    return compute_mutual_information(at::cat(logits, 1).cpu());
  }

  int64_t pass_count_;
};

}  // namespace

ScoreSpec configure_mc_dropout(ConfigSection& section, const BackboneSpec& /*backbone*/) {
  int64_t pass_count = 10;
  section.read("passes", pass_count, make_closed_range(2, 256));
  return [pass_count] { return std::make_shared<McDropout>(pass_count); };
}

}  // namespace osgar::openset
