#include "torch_utils/random.h"

#include <ATen/Context.h>

#include <mutex>
#include <utility>

namespace osgar::torch_utils {
namespace {

thread_local at::Generator thread_generator;  // undefined: the default CPU generator

}  // namespace

at::Generator get_generator(at::Device device) {
  if (device.is_cpu() && thread_generator.defined()) return thread_generator;
  return at::globalContext().defaultGenerator(device);
}

void seed_generators(uint64_t seed, at::Device device) {
  const auto seed_generator = [&](at::Generator generator) {
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  };
  seed_generator(get_generator(at::kCPU));
  if (!device.is_cpu()) seed_generator(get_generator(device));
}

GeneratorGuard::GeneratorGuard(at::Generator& generator) : generator_(generator) {
  if (generator.device().is_cpu()) {
    previous_generator_ = std::exchange(thread_generator, generator);
    return;
  }
  at::Generator default_generator = get_generator(generator.device());
  previous_generator_ = default_generator.graphsafe_get_state();
  default_generator.graphsafe_set_state(generator);
}

// NOLINTNEXTLINE(bugprone-exception-escape): these calls succeeded in the constructor
GeneratorGuard::~GeneratorGuard() {
  if (generator_.device().is_cpu()) {
    thread_generator = previous_generator_;
    return;
  }
  at::Generator default_generator = get_generator(generator_.device());
  generator_.graphsafe_set_state(default_generator);  // a failed capture replaces the state
  default_generator.graphsafe_set_state(previous_generator_);
}

GeneratorStateGuard::GeneratorStateGuard(at::Device device) : generator_(get_generator(device)) {
  const std::scoped_lock lock(generator_.mutex());
  state_ = generator_.get_state();
}

// NOLINTNEXTLINE(bugprone-exception-escape): get_state() returned a valid state
GeneratorStateGuard::~GeneratorStateGuard() {
  const std::scoped_lock lock(generator_.mutex());
  generator_.set_state(state_);
}

}  // namespace osgar::torch_utils
