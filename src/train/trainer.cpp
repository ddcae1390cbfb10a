#include "train/trainer.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <fmt/ranges.h>

#include <numeric>

#include "base/hash.h"
#include "base/log.h"
#include "models/stems/frame_sampling.h"
#include "osgar/base/error.h"
#include "train/checkpoint.h"

namespace osgar::train {
namespace {

using at::Tensor;

/// Returns a permutation of [0, element_count) that depends only on `seed`, on any platform.
Tensor make_permutation(int64_t element_count, uint64_t seed) {
  std::vector<int64_t> permutation(element_count);
  std::iota(permutation.begin(), permutation.end(), 0);
  for (size_t i = permutation.size(); i > 1; --i)
    std::swap(permutation[i - 1], permutation[hash_combine(seed, i) % i]);
  return at::tensor(permutation);
}

c10::Stream get_current_stream(at::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

}  // namespace

Trainer::Trainer(const TrainingJob& job)
    : job_(job),
      device_(job.network->get_device()),
      stream_(torch_utils::get_pool_stream(device_, /*is_high_priority=*/true)),
      training_step_(job.network, job.training_set.clips,
                     batching::Augmenter(job.config.augment_config, job.training_set.layout,
                                         job.training_set.class_names, device_),
                     job.config.adam_options, job.config.precision) {
  if (std::filesystem::exists(job.checkpoint_path)) {
    history_ = load_checkpoint(job.checkpoint_path, training_step_.get_state_dict(),
                               job.get_step_count(), job.get_steps_per_epoch());
  }
  loader_ = batching::make_batch_loader(
      job.training_set.clips,
      {.first_batch = history_.step_count,
       .end_batch = job.get_step_count(),
       .get_clip_indices = std::bind_front(&Trainer::get_batch_indices, this),
       .sample_frames = std::bind_front(&Trainer::sample_frames, this)});
  torch_utils::wait_for_stream(stream_, get_current_stream(device_));
}

Trainer::~Trainer() {
  // The caller's stream may now read the weights, and reuse the memory of the optimizer.
  try {
    torch_utils::wait_for_stream(get_current_stream(device_), stream_);
  } catch (const c10::Error& error) {
    log::warn("{}", error.what_without_backtrace());
  }
}

Tensor Trainer::get_batch_indices(int64_t step) {
  const int64_t steps_per_epoch = job_.get_steps_per_epoch();
  const int64_t batch_start = step % steps_per_epoch * job_.config.batch_size;
  if (batch_start == 0 || !epoch_order_.defined()) {
    epoch_order_ =
        make_permutation(job_.get_clip_count(), derive_seed("order", step / steps_per_epoch));
    if (job_.clip_indices.defined()) epoch_order_ = job_.clip_indices.index_select(0, epoch_order_);
  }
  return epoch_order_.slice(0, batch_start, batch_start + job_.config.batch_size);
}

Tensor Trainer::sample_frames(const batching::ClipTensors& batch, int64_t step) const {
  const at::Generator generator = at::detail::createCPUGenerator(derive_seed("frames", step));
  const int64_t frame_count = job_.network->backbone->get_training_frame_count();
  return models::sample_frames(batch, frame_count, /*is_training=*/true, 1, generator);
}

uint64_t Trainer::derive_seed(std::string_view label, int64_t index) const {
  return hash_combine(hash_combine(job_.seed, label), index);
}

void Trainer::run_step() {
  const c10::StreamGuard stream_guard(stream_);
  const int64_t step = history_.step_count;
  const int64_t steps_per_epoch = job_.get_steps_per_epoch();
  const int64_t epoch = step / steps_per_epoch;
  const int64_t epoch_count = job_.get_epoch_count();
  const double progress = static_cast<double>(epoch) / static_cast<double>(epoch_count);
  learning_rate_ = job_.config.schedule.get_learning_rate(step, steps_per_epoch, epoch_count);
  const StepInputs inputs{learning_rate_, progress, derive_seed("step", step)};
  if (const auto [clips, indices] = loader_->load_next_batch(); indices.defined()) {
    training_step_.train_on_indices(indices, inputs);
  } else {
    training_step_.train_batch(clips.to(device_), inputs);
  }
  history_.clip_count =
      std::min(history_.clip_count + job_.config.batch_size, job_.get_clip_count());
  if (++history_.step_count % steps_per_epoch == 0) {
    sync_metrics();
    history_.end_epoch(learning_rate_);
    validate_epoch();
  }
}

// Inference changes no tensor of the network and draws no random number. The next eager step
// restores the training mode, and a captured step does not depend on the mode.
void Trainer::validate_epoch() {
  if (!job_.validation_clips) return;
  if (get_current_epoch() % job_.config.validation_interval != 0 && !is_finished()) return;
  const Tensor& labels = job_.validation_clips->labels;
  const Tensor logits = job_.network.ptr()->run_inference(*job_.validation_clips).logits;
  const auto loss = at::cross_entropy_loss(logits.to(at::kDouble), labels).item<double>();
  if (!std::isfinite(loss)) return;  // a checkpoint's JSON cannot store it
  MetricMap& metrics = history_.epochs.back();
  metrics[kHeldOutLossName] = loss;
  metrics[kHeldOutAccuracyName] = logits.argmax(1).eq(labels).mean(at::kDouble).item<double>();
}

void Trainer::sync_metrics() {
  const c10::StreamGuard stream_guard(stream_);
  std::vector<std::string> nonfinite_terms;
  for (const auto& [name, sum] : training_step_.take_metric_sums()) {
    if (history_.clip_count > 0) history_.metric_sums[name] += sum;
    if (!std::isfinite(sum) && name != "loss") nonfinite_terms.push_back(name);
  }
  history_.elapsed_seconds += std::exchange(sync_timer_, {}).get_elapsed_seconds();
  if (!nonfinite_terms.empty())
    throw_divergence(fmt::format("loss terms not finite: {}", fmt::join(nonfinite_terms, ", ")));
  if (history_.clip_count > 0 && !std::isfinite(history_.metric_sums["loss"]))
    throw_divergence("the weighted loss is not finite");
}

void Trainer::save_checkpoint() {
  sync_metrics();
  const c10::StreamGuard stream_guard(stream_);
  torch_utils::StateDict state = training_step_.get_state_dict();
  for (auto& [name, tensor] : state) {
    tensor = tensor.detach().cpu();
    if (!std::isfinite(tensor.sum().item<double>())) throw_divergence(name + " is not finite");
  }
  train::save_checkpoint(job_.checkpoint_path, state, history_);
  history_.is_complete = is_finished();
  job_.on_checkpoint(history_);
}

int64_t Trainer::get_current_epoch() const {
  return (history_.step_count - 1) / job_.get_steps_per_epoch() + 1;
}

std::string Trainer::describe_progress() {
  sync_metrics();
  return fmt::format("epoch {}/{}  {}", get_current_epoch(), job_.get_epoch_count(),
                     history_.format_metrics());
}

void Trainer::log_summary() {
  log::info("{}Trained in {}: {}", job_.log_prefix, format_duration(history_.elapsed_seconds),
            describe_progress());
  if (const double wait_seconds = loader_->get_wait_seconds(); wait_seconds > 0)
    log::info("Waiting for frames took {:.1f}% of the time",
              100 * wait_seconds / total_timer_.get_elapsed_seconds());
}

void Trainer::throw_divergence(const std::string& reason) const {
  throw_user_error(ErrorCode::kTrainingDiverged,
                   "training diverged in epoch {} at learning rate {:g}: {}. Lower "
                   "train.learning_rate or set train.clip_norm.",
                   get_current_epoch(), learning_rate_, reason);
}

}  // namespace osgar::train
